"""Add-ons, operators and deployment tools."""

TITLE = "Addons"
