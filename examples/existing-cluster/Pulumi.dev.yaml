config:
  resettle:source:
    export: ../aks-shop
  resettle:storage:
    encryption: none # The example's data needs none. `destination` states that the new volumes are encrypted
  resettle:cluster:
    kubernetes_version: "1.34" # That of your cluster: objects are fitted to it
