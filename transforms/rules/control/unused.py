"""Settings that have no effect."""

from collections.abc import Iterator

from resettle.transforms.context import Context
from resettle.transforms.findings import Severity
from resettle.transforms.rule import Stage, inventory_rule
from resettle.transforms.rules.storage.encryption import waives_encryption
from resettle.transforms.selection import accepts, home_of, matches
from resettle.transforms.settings.control import Selector
from resettle.transforms.settings.errors import did_you_mean


@inventory_rule("unused-setting", stage=Stage.REVIEW, after=["volume-encryption"])
def report_unused(ctx: Context) -> None:
    """A selector, patch, new name or acceptance that matches nothing is reported.

    A misspelt exclusion moves what was meant to stay, and a stale acceptance would wave through a later blocker.
    """
    if not ctx.standalone and ctx.inventory.types():
        for message in (*_selectors(ctx), *_renames(ctx), *_acceptances(ctx)):
            ctx.action(message, "Correct the entry, or remove it from the stack's settings.")


def _selectors(ctx: Context) -> Iterator[str]:
    wishes = ctx.settings.workloads
    exported = [each for each in ctx.inventory if each.exported]
    for name, selectors in (("include", wishes.include), ("exclude", wishes.exclude), ("keep", wishes.keep)):
        for index, selector in enumerate(selectors):
            for words, alone in _alternatives(selector):
                if not any(matches(alone, each) for each in exported):
                    yield f"workloads.{name}[{index}]{words} matches no exported object.{_nearest(alone, ctx)}"
    made = {index for each in exported for index in each.patches}
    for index, patch in enumerate(wishes.patches):
        if index not in made:
            yield f"workloads.patches[{index}] matches no exported object.{_nearest(patch.target, ctx)}"


def _alternatives(selector: Selector) -> list[tuple[str, Selector]]:
    """The selector once for each name in its lists, so that a good name does not hide a misspelt one."""
    lists = {"object": selector.object, "namespace": selector.namespace, "kind": selector.kind}
    return [
        (f' with the {field} "{name}"', selector.model_copy(update={field: [name]}))
        for field, names in lists.items()
        if len(names) > 1
        for name in names
    ] or [("", selector)]


def _nearest(selector: Selector, ctx: Context) -> str:
    choices = (
        (selector.object, {each.ref for each in ctx.inventory}),
        (selector.namespace, set(map(home_of, ctx.inventory))),
        (selector.kind, {each.kind for each in ctx.inventory}),
    )
    hints = (did_you_mean(name, sorted(known)) for names, known in choices for name in names if name not in known)
    return next(hints, "")


def _renames(ctx: Context) -> Iterator[str]:
    known = set(map(home_of, ctx.inventory))
    for old in ctx.settings.workloads.rename_namespaces:
        if old not in known:
            yield f'workloads.rename_namespaces: the export has no namespace "{old}".{did_you_mean(old, sorted(known))}'


def _acceptances(ctx: Context) -> Iterator[str]:
    blockers = [each for each in ctx.findings if each.severity is Severity.BLOCKER]
    for index, acceptance in enumerate(ctx.settings.accept):
        if not any(accepts(acceptance, each) for each in blockers) and not waives_encryption(acceptance, ctx):
            others = did_you_mean(acceptance.object, [each.object for each in blockers if each.rule == acceptance.rule])
            yield f'accept[{index}]: the rule "{acceptance.rule}" does not block {acceptance.object}.{others}'
