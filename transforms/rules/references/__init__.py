"""What the objects need and the export lacks."""

TITLE = "References"
