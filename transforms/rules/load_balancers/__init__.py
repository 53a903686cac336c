"""Services that are reached from outside the cluster."""

TITLE = "Load balancers"
