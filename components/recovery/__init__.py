"""Recovery from a killed `pulumi up`.

Pulumi notes each creation before it starts. After a kill it cannot tell which of those happened, and the next run
would make them again beside the first. Nothing can depend on such a resource yet, so it is safe to remove.
"""

import json
import subprocess
from typing import Any

from resettle.components.recovery import kubernetes, openstack
from resettle.components.recovery.leftover import Leftover, pending_operations
from resettle.components.recovery.outdated import refuse_outdated
from resettle.transforms.errors import ResettleError
from resettle.transforms.tree import Json


class Recovery:
    """Only looks, until `finish` is called."""

    def __init__(self, stack: str) -> None:
        self._stack = stack
        self.leftovers: list[Leftover] = []
        self.unchecked: list[str] = []
        state = _revealed(json.loads(self._pulumi("stack", "export", "--show-secrets"))["deployment"])
        self.resources: list[Json] = state.get("resources") or []
        """As `pulumi stack export` gives them, with their secrets in plain text."""
        operations = pending_operations(state)
        for pending in operations:
            found = (kubernetes if pending.type.startswith("kubernetes:") else openstack).leftovers(pending)
            if found is None:
                self.unchecked.append(pending.urn)
            self.leftovers += found or ()
        self.leftovers = list({each.name: each for each in self.leftovers}.values())
        refuse_outdated(self.resources, operations, self.leftovers)

    def finish(self) -> None:
        self._pulumi("cancel", "--yes", check=False)  # Pulumi Cloud refuses when the update has lapsed by itself.
        for each in self.leftovers:
            each.remove()
        # An import drops the pending operations. This export keeps its secrets encrypted.
        self._pulumi("stack", "import", stdin=self._pulumi("stack", "export"))

    def _pulumi(self, *arguments: str, stdin: str = "", check: bool = True) -> str:
        command = ["pulumi", "--non-interactive", *arguments, "--stack", self._stack]
        try:
            done = subprocess.run(command, input=stdin, capture_output=True, text=True)
        except FileNotFoundError:
            raise ResettleError("There is no `pulumi` on PATH.") from None
        if check and done.returncode:
            raise ResettleError(f"`pulumi {' '.join(arguments)}` failed: {done.stderr.strip()}")
        return done.stdout


def _revealed(value: Any) -> Any:
    if isinstance(value, list):
        return [_revealed(each) for each in value]
    if not isinstance(value, dict):
        return value
    if "plaintext" in value and "4dabf18193072939515e22adb298388d" in value:  # Pulumi's mark on a secret
        return _revealed(json.loads(value["plaintext"]))
    return {key: _revealed(each) for key, each in value.items()}
