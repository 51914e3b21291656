"""Resolves a project's `source` to a git tree, through the cache."""

import shutil
from pathlib import Path

from forkship.errors import InputError, suggest
from forkship.files import remove, replacing
from forkship.git import Git
from forkship.plan.documents import where
from forkship.plan.model import Plan
from forkship.source.download import download
from forkship.source.folder import snapshot_folder
from forkship.source.imports import import_archive
from forkship.source.remote import import_commit
from forkship.task import Task

_TREE_ID = "tree-id"


def checkout_store(plan: Plan) -> Git:
    """The checkout's own objects. It borrows the pristine ones from the cache."""
    return Git(plan.state / "objects.git")


def cache_entry(plan: Plan) -> Path:
    return plan.cache / "sources" / (plan.source.commit or plan.source.sha256 or "").lower()


def pristine_tree(plan: Plan, task: Task) -> str:
    store = checkout_store(plan)
    if not (store.folder / "info/attributes").exists():
        remove(store.folder)
        store.create()
    if plan.source.folder:
        tree = snapshot_folder(plan, store)
    else:
        entry = cache_entry(plan)
        if not entry.exists():
            _fill_cache(plan, entry, task)
        tree = (entry / _TREE_ID).read_text()
        # Quoted, so that git reads any folder name as it stands.
        quoted = "".join(f"\\{byte:03o}" for byte in bytes(entry / "objects"))
        (store.folder / "objects/info/alternates").write_text(f'"{quoted}"\n')
    return _subfolder(store, tree, plan.source.subfolder) if plan.source.subfolder else tree


def source_files(plan: Plan) -> list[Path]:
    """What must stay in place for the pristine tree to be readable."""
    return [
        checkout_store(plan).folder / "HEAD",
        *([] if plan.source.folder else [cache_entry(plan) / _TREE_ID]),
    ]


def _fill_cache(plan: Plan, entry: Path, task: Task) -> None:
    source = plan.source
    with task.locked(entry):
        if entry.exists():
            return
        with replacing(entry) as folder:
            git = Git(folder)
            git.create()
            if source.git and source.commit:
                tree = git.write_tree(import_commit(git, source.git, source.commit.lower(), task))
            else:
                archive = download(source, folder / "download", task)
                tree = import_archive(git, archive, source.archive or source.pypi or "")
                shutil.rmtree(folder / "download")
            (folder / _TREE_ID).write_text(tree)


def _subfolder(store: Git, tree: str, subfolder: str) -> str:
    folders = store.records("ls-tree", "-r", "-d", "--name-only", tree)
    if subfolder not in folders:
        remedy = suggest(subfolder, folders)
        raise InputError(where(subfolder), f"the source has no folder '{subfolder}'", remedy=remedy)
    return store.text("rev-parse", f"{tree}:{subfolder}")
