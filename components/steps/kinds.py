"""The step `check-kinds`, for a program that installs CRDs before its `Workloads`."""

from resettle.components.kube_client import KubeClient
from resettle.components.served_kinds import kinds_problem
from resettle.components.steps import StepError
from resettle.components.steps.waiting import NotYet, patiently
from resettle.transforms.tree import Json

# An operator may create its CRDs only once it has started.
_MINUTES = 1


def check_kinds(given: Json) -> None:
    def served() -> None:
        client = KubeClient.for_kubeconfig(given["kubeconfig"], "the destination")
        if problem := kinds_problem(client, given["kinds"]):
            raise NotYet(problem)

    try:
        patiently(_MINUTES, served)
    except NotYet as error:
        raise StepError(str(error).partition("(cluster.wait_minutes). ")[2]) from None
