"""The exported objects, adapted, each a resource of its own."""

from collections.abc import Collection, Iterable
from itertools import groupby
from typing import Any, cast

import pulumi
import pulumi_kubernetes as kubernetes

from resettle.components.base import Component, plainly, refuse_any
from resettle.components.cloud import Cloud
from resettle.components.commands import barrier
from resettle.components.concealing import secret_outputs, show_containers, with_secret_text
from resettle.components.cutover.phases import Phases
from resettle.components.cutover.wishes import phase_problems
from resettle.components.diagnostics import show_findings
from resettle.components.release import kubernetes_object, token_of
from resettle.components.secret_data import SecretData, secret_problems
from resettle.components.volumes.volume_copy import VolumeCopy, volume_problems
from resettle.transforms.cutover.plan import StackPlan
from resettle.transforms.manifest import BUILT_IN_GROUPS
from resettle.transforms.order import BARRIER_NAMES, Wave
from resettle.transforms.plan import Plan, PlannedObject
from resettle.transforms.pulumi_transform import from_plan
from resettle.transforms.report import describe_findings
from resettle.transforms.rule import Rule
from resettle.transforms.settings import Settings
from resettle.transforms.tree import Json, merge

_VERSIONS = [
    f"v{major}{rung}" for major in "12" for rung in ("alpha1", "alpha2", "alpha3", "beta1", "beta2", "beta3", "")
]
# The rules write every other built-in group in one version only.
_VERSIONED_GROUPS = ("autoscaling", "admissionregistration", "flowcontrol", "resource", "storage")


def workload_problems(stack: StackPlan) -> list[str]:
    plan, settings = stack.plan, stack.settings
    problems = [*phase_problems(stack), *secret_problems(plan.needs, settings)]
    problems += volume_problems(plan.needs.volumes, settings)
    if plan.blockers:
        problems.insert(0, describe_findings(plan.blockers))
    return problems


class Workloads(Component):
    """Applies the export of `settings.source` to the cluster of `kubeconfig`, and takes it through the phases.

    `kubeconfig` is text, whose current context is the destination. A Kubernetes provider in `opts` must lead to the
    same cluster; without one, it makes its own. `existing_namespaces` are patched rather than created. Resources are
    named `namespace/name` after `prefix`, which a program needs only when it has two of these with objects of the
    same name. `phases` is for `Migration`, whose add-ons must pass the same gate.
    """

    type_token = "resettle:index:Workloads"
    plan: Plan
    resources: dict[str, pulumi.CustomResource]
    """By `Kind/namespace/name`."""

    @plainly()
    def __init__(
        self,
        name: str,
        *,
        settings: Settings,
        kubeconfig: pulumi.Input[str],
        rules: Iterable[Rule] = (),
        cloud: Cloud | None = None,
        existing_namespaces: Collection[str] = (),
        prefix: str = "",
        phases: Phases | None = None,
        opts: pulumi.ResourceOptions | None = None,
    ) -> None:
        stack = phases.stack if phases else StackPlan.read(settings, rules)
        self.plan, self._settings = stack.plan, settings
        if phases is None:
            refuse_any(workload_problems(stack))
        self._forms: dict[tuple[str, str], Json] = {}
        # Ours goes first, so that the user's transforms see the adapted objects.
        ours = pulumi.ResourceOptions(transforms=[from_plan(self._forms)])
        super().__init__(name, pulumi.ResourceOptions.merge(ours, opts))
        phases = phases or Phases(name, stack=stack, kubeconfig=kubeconfig, opts=super().child())
        self._provider = self.get_provider("kubernetes::") or self._connect(name, kubeconfig)
        self._secrets = SecretData(name, self.plan.needs, settings, cloud, self)
        last = self._apply(name, phases, existing_namespaces, prefix)
        # A thaw must also wait for the add-ons, which whoever made them names in `opts`.
        after = pulumi.ResourceOptions(depends_on=opts.depends_on if opts else None)
        settled = phases.settle(f"{name}-source", pulumi.ResourceOptions.merge(after, super().child(depends_on=last)))
        if settings.phase != "done":
            VolumeCopy(
                name,
                settings=settings,
                volumes=self.plan.needs.volumes,
                access=phases.access,
                run=phases.turn,
                opts=super().child(depends_on=[settled]),
            )
        show_containers(name, phases.objects, super().child())
        show_findings(self.plan, self.resources, self)
        self.register_outputs({})

    def child(self, *, protect: bool = False, **options: Any) -> pulumi.ResourceOptions:
        """What is live is retained: no lost line can then delete it, and `done` can let go of it in one run."""
        if self._settings.phase == "live":
            return super().child(**options | {"retain_on_delete": True})
        return super().child(protect=protect, **options)

    def _connect(self, name: str, kubeconfig: pulumi.Input[str]) -> kubernetes.Provider:
        return kubernetes.Provider(
            name,
            kubeconfig=pulumi.Output.secret(cast(str, kubeconfig)),
            cluster_identifier=name,
            enable_server_side_apply=True,
            enable_config_map_mutable=True,
            enable_secret_mutable=True,
            opts=super().child(),
        )

    def _apply(self, name: str, phases: Phases, existing: Collection[str], prefix: str) -> list[pulumi.Resource]:
        """Returns the last wave."""
        defined = _defined_versions(self.plan)
        planned = {each.ref for each in self.plan.objects}
        self.resources = {}
        before = [phases.begun]
        for wave, objects in groupby(phases.objects, lambda each: each.wave):
            if self.resources:
                before = [barrier(f"{name}-{BARRIER_NAMES[wave]}", super().child(depends_on=before))]
            made: list[pulumi.Resource] = []
            for each in objects:
                metadata = each.body["metadata"]
                identity = {key: metadata[key] for key in ("namespace", "name") if key in metadata}
                stub = {"apiVersion": each.body["apiVersion"], "kind": each.body["kind"], "metadata": identity}
                patch = each.exists_already or (each.type == "Namespace" and metadata["name"] in existing)
                own_name = prefix + "/".join(identity.values())
                token = token_of(stub["apiVersion"], stub["kind"]) + "Patch" * patch
                form = _for_pulumi(each, each.ref in phases.held)
                self._forms[token, own_name] = with_secret_text(self._secrets.filled(form))
                options = self.child(
                    provider=self._provider,
                    depends_on=[*before, *self._secrets.sources(each.body)],
                    protect=self._settings.protect and (each.holds_data or each.ref not in planned) and not patch,
                    aliases=_aliases(each, defined),
                    additional_secret_outputs=secret_outputs(each),
                )
                self.resources[each.ref] = kubernetes_object(own_name, stub, options, patch=patch)
                made.append(self.resources[each.ref])
            before = made
        return before


def _defined_versions(plan: Plan) -> dict[str, list[str]]:
    definitions = (each.body["spec"] for each in plan.objects if each.type == "CustomResourceDefinition")
    return {
        f"{spec['names']['kind']}.{spec['group']}": [version["name"] for version in spec["versions"]]
        for spec in definitions
    }


def _aliases(planned: PlannedObject, defined: dict[str, list[str]]) -> list[pulumi.Alias] | None:
    """The API version is part of the type. Without these, a new one would create the object and then delete it."""
    group, _, version = planned.body["apiVersion"].rpartition("/")
    if group in BUILT_IN_GROUPS and not group.startswith(_VERSIONED_GROUPS):
        return None
    others = sorted({*_VERSIONS, *defined.get(planned.type, ())} - {version})
    return [pulumi.Alias(type_=token_of(f"{group}/{each}", planned.body["kind"])) for each in others]


def _for_pulumi(planned: PlannedObject, held: bool) -> Json:
    marks = {}
    # A held workload never becomes ready, and its Service and Ingress would each wait ten minutes for it.
    if not planned.awaited and planned.wave is not Wave.FOUNDATION:
        marks["pulumi.com/skipAwait"] = "true"
    # On the way back from `live`, an autoscaler owns `replicas`.
    if held:
        marks["pulumi.com/patchForce"] = "true"
    return merge(planned.body, {"metadata": {"annotations": marks}}) if marks else planned.body
