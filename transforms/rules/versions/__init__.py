"""API versions: up to the current ones, then down to what the destination serves."""

TITLE = "Versions"
