"""The Gateway API."""

TITLE = "Gateway"
