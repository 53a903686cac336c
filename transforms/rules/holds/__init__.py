"""What must not run, or must not start yet, while both clusters exist."""

TITLE = "Holds"
