# What an export may hold that a new API server does not take as it is. It has no Node and no Namespace.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: picky
  namespace: odd
  annotations:
    resettle/frozen: '{"by": "resettle-freeze-0", "fields": [[["spec", "replicas"], 0, 2]]}'
spec:
  replicas: 0
  selector: {matchLabels: {app: picky}}
  template:
    metadata: {labels: {app: picky}}
    spec:
      nodeSelector: {pool: scaled-to-zero}
      priorityClassName: not-exported
      serviceAccountName: not-exported
      containers: [{name: main, image: app}]
      volumes:
        - {name: share, nfs: {server: 192.0.2.9, path: /share}}
        - {name: disk, persistentVolumeClaim: {claimName: disk}}
---
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: disk
  namespace: odd
  uid: 11111111-1111-4111-8111-111111111111
  annotations: {pv.kubernetes.io/bind-completed: "yes"}
spec:
  accessModes: [ReadWriteOnce]
  resources: {requests: {storage: 1Gi}}
  storageClassName: gp2
  volumeName: not-exported
---
apiVersion: storage.k8s.io/v1
kind: StorageClass
metadata: {name: gp2}
provisioner: kubernetes.io/aws-ebs
---
apiVersion: db.example.com/v1
kind: Database
metadata: {name: main, namespace: odd, uid: 22222222-2222-4222-8222-222222222222}
status: {primary: main-1}
---
apiVersion: v1
kind: Pod
metadata:
  name: main-1
  namespace: odd
  ownerReferences:
    - {apiVersion: db.example.com/v1, kind: Database, name: main, uid: 22222222-2222-4222-8222-222222222222, controller: true}
spec:
  nodeName: not-exported
  containers: [{name: main, image: db}]
---
apiVersion: v1
kind: Secret
metadata:
  name: login
  namespace: odd
  annotations: {resettle/values-kept-apart: 33333333-3333-4333-8333-333333333333/1}
type: kubernetes.io/dockerconfigjson
data: {.dockerconfigjson: (kept apart)}
---
apiVersion: v1
kind: Service
metadata: {name: picky, namespace: odd, uid: 44444444-4444-4444-8444-444444444444, resourceVersion: "7"}
spec:
  type: LoadBalancer
  clusterIP: 172.20.0.9
  clusterIPs: [172.20.0.9]
  ports: [{port: 80}]
status: {loadBalancer: {ingress: [{ip: 198.51.100.9}]}}
---
apiVersion: admissionregistration.k8s.io/v1
kind: ValidatingWebhookConfiguration
metadata: {name: guard}
webhooks:
  - name: guard.example.com
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    clientConfig: {service: {name: guard, namespace: odd}}
    rules: [{apiGroups: ["*"], apiVersions: ["*"], operations: ["*"], resources: ["*"]}]
---
apiVersion: apiregistration.k8s.io/v1
kind: APIService
metadata: {name: v1.own.example.com}
spec: {group: own.example.com, version: v1, groupPriorityMinimum: 1, versionPriority: 1, service: {name: own, namespace: odd}}
---
apiVersion: policy/v1beta1
kind: PodSecurityPolicy
metadata: {name: removed}
---
apiVersion: v1
kind: Service
metadata: {name: invalid, namespace: odd}
spec: {ports: [{port: 99999}]}
