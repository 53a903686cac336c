"""What stays behind because it belongs to Kubernetes, to the provider, or to a controller."""

TITLE = "System"
