"""What `resettle step NAME` runs. Nothing here imports Pulumi.

Pulumi stores each step's name and input, and replays them years later: both are a stored format. A step takes its
input as a mapping, may return text for standard output, writes progress to standard error, and is safe to rerun.
"""

import importlib
import json

from resettle.transforms.errors import ResettleError

FORMAT = 1

STEPS = {
    "make-password": "keys:make_password",
    "make-authority": "keys:make_authority",
    "make-kubeconfig": "keys:make_kubeconfig",
    "make-mesh-authority": "mesh:make_mesh_authority",
    "await-node": "membership:await_node",
    "retire-node": "membership:retire_node",
    "vacate-node": "membership:vacate_node",
    "upgrade-nodes": "maintenance:upgrade_nodes",
    "renew-certificates": "maintenance:renew_certificates",
    "open-cluster": "lifetime:open_cluster",
    "close-cluster": "lifetime:close_cluster",
    "begin-phase": "phases:begin",
    "settle-phase": "phases:settle",
    "check-destroy": "destroy:check_destroy",
    "check-kinds": "kinds:check_kinds",
    "copy-images": "images:copy_images",
    "make-pipeline-kubeconfig": "pipelines:make_kubeconfig",
    "resize-node-group": "node_groups:resize",
    "drain-node-group": "node_groups:drain_all",
    "copy-volumes": "volumes:copy_volumes",
}


class StepError(ResettleError):
    """A step could not do its job."""


def run_step(name: str, text: str) -> str:
    if name not in STEPS:
        raise StepError(f'There is no step "{name}". Was this stack made by a later resettle? Upgrade it.')
    try:
        given = json.loads(text)
    except ValueError:
        given = None
    if not isinstance(given, dict) or given.get("format") != FORMAT:
        raise StepError(f'The step "{name}" reads JSON of format {FORMAT} on standard input. Pulumi runs it for you.')
    module, _, function = STEPS[name].partition(":")
    return getattr(importlib.import_module(f"{__name__}.{module}"), function)(given) or ""
