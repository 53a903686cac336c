"""Removes what the source's servers wrote into objects."""

TITLE = "Cleanup"
