"""Applies a diff exactly: every context line must match, and a moved hunk must have one possible place."""

import re
from collections.abc import Callable

from forkship.errors import BuildError, suggest
from forkship.git import Entry, Git
from forkship.plan.diffs import Hunk
from forkship.plan.documents import Place
from forkship.plan.series import Diff
from forkship.tree.closest import closest_text

_REFRESH = "make the patch again against the pinned source"
_HEADING = re.compile(rb"[A-Za-z_$]")  # what diff takes for the start of a function


def apply_diff(store: Git, tree: str, diff: Diff, note: Callable[[str], None]) -> str:
    git = store.with_index("scratch")
    git.run("read-tree", tree)
    # On the index alone, so no outer repository or working folder can make git skip a file.
    strip = [] if diff.strip is None else [f"-p{diff.strip}"]
    applied, _, messages = git.attempt("apply", "--cached", "--whitespace=nowarn", *strip, stdin=diff.data)
    _check_hunks(store, store.entries(tree), diff, note)
    if not applied:
        raise BuildError(Place(diff.file, 1), "the patch does not apply", found=messages, remedy=_REFRESH)
    patched = git.text("write-tree")
    if patched == tree:
        raise BuildError(Place(diff.file, 1), "the patch changes nothing", remedy="take it out of the series")
    return patched


def _check_hunks(store: Git, entries: dict[str, Entry], diff: Diff, note: Callable[[str], None]) -> None:
    checkable = []
    changed_already: set[str | None] = {None}  # A mailbox can change a file twice; git checks the later ones.
    for change in diff.changes:
        if change.hunks and change.old_path not in changed_already:
            # `diff -u file.orig file` names a file that was never in the tree.
            path = next((path for path in (change.old_path, change.new_path) if path in entries), None)
            if path:
                checkable.append((path, change.hunks))
            elif any(hunk.old_lines for hunk in change.hunks):
                remedy = suggest(change.path, entries, _REFRESH) + " (a -p0 in the series keeps whole paths)"
                place = Place(diff.file, change.hunks[0].patch_line)
                raise BuildError(place, f"the source has no file {change.path}", remedy=remedy)
        changed_already.add(change.new_path)
    contents = store.read_each(entries[path].blob for path, _ in checkable)
    for (path, hunks), content in zip(checkable, contents, strict=True):
        lines = content.split(b"\n")
        for hunk in hunks:
            if offset := _offset(Place(diff.file, hunk.patch_line), path, hunk, lines):
                note(f"{diff.name}: the hunk for {path}:{hunk.start} moved by {offset:+} lines")


def _offset(place: Place, path: str, hunk: Hunk, lines: list[bytes]) -> int:
    old = list(hunk.old_lines)
    if not old or lines[hunk.start - 1 : hunk.start - 1 + len(old)] == old:
        return 0
    starts = [n for n, line in enumerate(lines) if line == old[0] and lines[n : n + len(old)] == old]
    subject = f"the hunk for {path}:{hunk.start}"
    if not starts:
        wanted = _decoded(old)
        found = closest_text(wanted, _decoded(lines))
        expected = "".join(f"{line.rstrip()}\n" for line in wanted)
        raise BuildError(place, f"{subject} does not match", expected=expected, found=found, remedy=_REFRESH)
    if len(starts) > 1:
        found = "lines " + ", ".join(str(start + 1) for start in starts[:10])
        raise BuildError(
            place, f"{subject} has moved, and fits in several places", found=found, remedy=_REFRESH
        )
    heading = next((line for line in reversed(lines[: starts[0]]) if _HEADING.match(line)), b"")
    if not heading.startswith(hunk.heading):
        expected, found = _decoded([hunk.heading, heading])
        problem = f"{subject} fits only at line {starts[0] + 1}, in another function"
        raise BuildError(place, problem, expected=expected, found=found, remedy=_REFRESH)
    return starts[0] + 1 - hunk.start


def _decoded(lines: list[bytes]) -> list[str]:
    return [line.decode(errors="replace") for line in lines]
