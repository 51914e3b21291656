"""pristine + series = patched; patched + kernels = the tree. Both are git tree ids."""

from collections.abc import Callable

from forkship.errors import BuildError
from forkship.git import FILE, Entry, Git
from forkship.plan.documents import where
from forkship.plan.model import Plan
from forkship.plan.patterns import compile_pattern, files_matching
from forkship.plan.schema import Forbidden
from forkship.plan.series import UNEXPORTED, Diff, Edits
from forkship.tree.diffs import apply_diff
from forkship.tree.edits import apply_edits


def patched_tree(plan: Plan, store: Git, tree: str, note: Callable[[str], None]) -> str:
    for patch in plan.patches:
        if patch.name == UNEXPORTED:
            note("building the changes in work/ too; a release needs `forkship patch export` first")
        tree = apply_patch(store, tree, patch, note)
    return tree


def apply_patch(
    store: Git, tree: str, patch: Diff | Edits, note: Callable[[str], None] = lambda _: None
) -> str:
    return (
        apply_diff(store, tree, patch, note) if isinstance(patch, Diff) else apply_edits(store, tree, patch)
    )


def staged_tree(plan: Plan, store: Git, patched: str) -> str:
    entries = store.entries(patched)
    for file, blob in zip(plan.staged, store.store_each(file.data for file in plan.staged), strict=True):
        if file.path in entries:
            remedy = "stage it under another name, or change the existing file with a patch"
            raise BuildError(file.declared_at, f"the source already has {file.path}", remedy=remedy)
        entries[file.path] = Entry(FILE, blob)
    for forbidden in plan.forbid:
        _check_absent(store, entries, forbidden)
    tree = store.write_tree(entries)
    if plan.tree_hash and tree != plan.tree_hash.lower():
        remedy = "if you meant to change the source, a patch or a kernel, update tree_hash"
        raise BuildError(
            where(plan.tree_hash), "the tree has changed", expected=plan.tree_hash, found=tree, remedy=remedy
        )
    return tree


def _check_absent(store: Git, entries: dict[str, Entry], forbidden: Forbidden) -> None:
    paths = files_matching(forbidden.files, entries)
    pattern = compile_pattern(forbidden.text, regex=forbidden.regex)
    hits = []
    for path, content in zip(paths, store.read_each(entries[path].blob for path in paths), strict=True):
        text = content.decode(errors="replace").replace("\r\n", "\n")
        if match := pattern.search(text):
            line = text.count("\n", 0, match.start()) + 1
            hits.append(f"{path}:{line}: {match[0].strip()[:200]}\n")
    if hits:
        problem = f"the tree holds forbidden text: {forbidden.reason.strip()}"
        remedy = "pin a source without it, or remove it with a patch"
        raise BuildError(where(forbidden.text), problem, found="".join(hits), remedy=remedy)
