"""The steps that all targets share: source, patch and stage."""

from collections.abc import Callable
from functools import partial

from forkship.driver import describe
from forkship.driver.ledger import Outcome, Record, Step
from forkship.plan.model import Plan
from forkship.source.fetch import checkout_store, pristine_tree, source_files
from forkship.task import Task
from forkship.tree.checkout import Checkout


def series_inputs(plan: Plan) -> dict[str, object]:
    return {"the series": [(item.name, item.sha256, getattr(item, "strip", None)) for item in plan.patches]}


def staging_inputs(plan: Plan) -> dict[str, object]:
    return {
        "a kernel": [(file.path, file.content) for file in plan.staged],
        "forkship.yaml": [plan.forbid, plan.tree_hash, plan.overlays],
    }


def tree_steps(plan: Plan, checkout: Checkout, is_spared: Callable[[], bool]) -> list[Step]:
    store = checkout_store(plan)
    step = partial(Step, target=None, folder=plan.state, is_spared=is_spared)

    def fetch(task: Task) -> Outcome:
        return Outcome(source_files(plan), pristine_tree(plan, task))

    def watch_folder(record: Record) -> str:
        silent = Task(source.log, lambda _: None, lambda *_: None)
        return (
            "the folder changed" if plan.source.folder and pristine_tree(plan, silent) != record.value else ""
        )

    # Each action imports its own stage, so that a run with no change imports none.
    def apply_series(task: Task) -> Outcome:
        from forkship.tree.derive import patched_tree

        return Outcome(value=patched_tree(plan, store, source.record().value, task.note))

    def write_tree(task: Task) -> Outcome:
        from forkship.source.overlays import with_overlays
        from forkship.tree.derive import staged_tree

        checkout.write(staged_tree(with_overlays(plan, task), store, patch.record().value), task.note)
        return Outcome([checkout.state_file])

    source = step(
        stage="source",
        needs=(),
        inputs={"the source pin": plan.source, "the cache folder": plan.cache},
        watch=watch_folder,
        is_spared=lambda: not plan.source.folder and is_spared(),
        action=fetch,
        describe=partial(describe.source, plan),
    )
    patch = step(
        stage="patch",
        needs=(source,),
        inputs=series_inputs(plan),
        action=apply_series,
        describe=partial(describe.patches, plan),
    )
    stage = step(
        stage="stage",
        needs=(source, patch),
        inputs=staging_inputs(plan),
        watch=lambda _: "build/tree changed" if checkout.is_disturbed() else "",
        action=write_tree,
        describe=partial(describe.staging, plan),
    )
    return [source, patch, stage]
