"""Claims, their classes, and where their data is."""

TITLE = "Storage"
