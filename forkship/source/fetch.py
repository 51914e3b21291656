"""Resolves a `source` to a git tree, through the cache."""

from pathlib import Path

from forkship.errors import InputError, suggest
from forkship.files import remove, replacing
from forkship.git import Git
from forkship.plan.documents import where
from forkship.plan.model import Plan
from forkship.plan.schema import Source
from forkship.source.folder import snapshot_folder
from forkship.task import Task

_TREE_ID = "tree-id"


def checkout_store(plan: Plan) -> Git:
    """The checkout's own objects. It borrows the pristine ones from the cache."""
    return Git(plan.state / "objects.git")


def cache_entry(plan: Plan) -> Path:
    return entry_for(plan.source, plan.cache)


def entry_for(source: Source, cache: Path) -> Path:
    return cache / "sources" / (source.commit or source.sha256 or "").lower()


def pristine_tree(plan: Plan, task: Task) -> str:
    store = checkout_store(plan)
    if not (store.folder / "info/attributes").exists():
        remove(store.folder)
        store.create()
    if not plan.source.folder:
        store.stop_borrowing()
    return source_tree(store, plan.source, plan.root, plan.cache, task)


def source_tree(store: Git, source: Source, root: Path, cache: Path, task: Task) -> str:
    """Makes the source readable in `store`."""
    if source.folder:
        tree = snapshot_folder(store, source.folder, root, cache)
    else:
        entry = fill_cache(source, cache, task)
        tree = (entry / _TREE_ID).read_text()
        store.borrow(entry)
    return subfolder_of(store, tree, source.subfolder)


def source_files(plan: Plan) -> list[Path]:
    """What must stay in place for the pristine tree to be readable."""
    return [
        checkout_store(plan).folder / "HEAD",
        *([] if plan.source.folder else [cache_entry(plan) / _TREE_ID]),
    ]


def fill_cache(source: Source, cache: Path, task: Task, downloaded: Path | None = None) -> Path:
    entry = entry_for(source, cache)
    if entry.exists():
        return entry
    with task.locked(entry):
        if not entry.exists():
            with replacing(entry) as folder:
                (folder / _TREE_ID).write_text(_import(Git(folder), source, downloaded, task))
    return entry


def _import(git: Git, source: Source, downloaded: Path | None, task: Task) -> str:
    from forkship.source.download import download  # These are slow to import, and seldom needed.
    from forkship.source.imports import import_archive
    from forkship.source.remote import import_commit

    git.create()
    if source.git and source.commit:
        return git.write_tree(import_commit(git, source.git, source.commit.lower(), task))
    archive = downloaded or download(source, git.folder / "download", task)
    tree = import_archive(git, archive, source.archive or source.pypi or "")
    remove(git.folder / "download")
    return tree


def subfolder_of(store: Git, tree: str, subfolder: str | None) -> str:
    if not subfolder:
        return tree
    if subfolder not in (folders := store.folders(tree)):
        remedy = suggest(subfolder, folders)
        raise InputError(where(subfolder), f"the source has no folder '{subfolder}'", remedy=remedy)
    return store.text("rev-parse", f"{tree}:{subfolder}")
