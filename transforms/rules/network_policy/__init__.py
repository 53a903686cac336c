"""Who may talk to pods, and whom pods may talk to."""

TITLE = "Network policy"
