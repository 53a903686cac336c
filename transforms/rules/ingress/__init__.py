"""Ingresses, and the controllers that serve them."""

TITLE = "Ingress"
