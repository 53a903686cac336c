"""Installs what only the longer end-to-end tests need. Nothing can be downloaded from inside the sandbox."""

from resettle.sandbox import tools

if __name__ == "__main__":
    tools.program("crane")
