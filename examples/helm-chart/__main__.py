"""Installs a chart that was written for AKS, on the cluster of your kubeconfig's current context."""

import pulumi
from pulumi_kubernetes.helm.v4 import Chart

from resettle.components import adapt
from resettle.transforms import parse_settings

settings = parse_settings(
    {
        "source": {"provider": "aks"},
        "cluster": {"kubernetes_version": "1.34"},
        "storage": {"encryption": "none"},  # Or "destination", if your cluster's volumes are encrypted at rest
    }
)

Chart(
    "ledger",
    chart="./chart",
    namespace="default",
    values=pulumi.Config().get_object("values"),
    skip_await=True,
    opts=pulumi.ResourceOptions(transforms=[adapt(settings)]),
)
