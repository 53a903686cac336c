"""Secrets that were read from a vault."""

TITLE = "Secret stores"
