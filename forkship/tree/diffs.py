"""Applies a diff exactly: every context line must match, and a moved hunk must have one possible place."""

import re
from collections.abc import Callable, Iterator

from forkship.errors import BuildError, suggest
from forkship.git import Git
from forkship.plan.diffs import FileDiff, Hunk
from forkship.plan.documents import Place
from forkship.plan.series import Diff
from forkship.tree.closest import closest_text

_REFRESH = "make the patch again against the pinned source"
_COMPARED_LINES = 50
_HEADING = re.compile(rb"[A-Za-z_$]")  # what diff takes for the start of a function


def apply_diff(store: Git, tree: str, diff: Diff, note: Callable[[str], None]) -> str:
    lines = diff.data.split(b"\n")
    rounds = _rounds(diff)
    ends = [changes[0].patch_line - 1 for changes in rounds[1:]] + [len(lines) - 1]
    patched, start = tree, 0
    for changes, end in zip(rounds, ends, strict=True):
        # Git starts looking at a hunk's second line number, so that is set to the place checked here.
        for hunk, line in _places(store, patched, diff, changes, note):
            lines[hunk.patch_line - 1] = re.sub(
                rb"\+[0-9]+", b"+%d" % line, lines[hunk.patch_line - 1], count=1
            )
        patched = _apply(store, patched, diff, b"\n".join(lines[start:end]) + b"\n")
        start = end
    if patched == tree:
        raise BuildError(Place(diff.file, 1), "the patch changes nothing", remedy="take it out of the series")
    return patched


def _rounds(diff: Diff) -> list[list[FileDiff]]:
    """Groups in which no file is changed twice, as it can be in a mailbox of several commits."""
    rounds: list[list[FileDiff]] = [[]]
    changed: set[str] = set()
    for change in diff.changes:
        if change.path in changed or (change.old_path in changed and not _is_copy_or_rename(change)):
            rounds.append([])
            changed = set()
        rounds[-1].append(change)
        changed.add(change.path)
    return rounds


def _is_copy_or_rename(change: FileDiff) -> bool:
    return change.new_path not in (None, change.old_path)


def _apply(store: Git, tree: str, diff: Diff, text: bytes) -> str:
    """On the index alone, so that no outer repository or working folder can make git skip a file."""
    git = store.with_index("scratch")
    if git.attempt("write-tree")[1].strip() != tree.encode():  # The patch before usually left it there.
        git.run("read-tree", tree)
    strip = [] if diff.strip is None else [f"-p{diff.strip}"]
    applied, _, messages = git.attempt("apply", "--cached", "--whitespace=nowarn", *strip, stdin=text)
    if not applied:
        raise BuildError(Place(diff.file, 1), "the patch does not apply", found=messages, remedy=_REFRESH)
    return git.text("write-tree")


def _places(
    store: Git, tree: str, diff: Diff, changes: list[FileDiff], note: Callable[[str], None]
) -> Iterator[tuple[Hunk, int]]:
    """Each hunk of an existing file, and its first line once the hunks before it are applied."""
    named = {path for change in changes for path in (change.old_path, change.new_path) if path}
    entries, files = store.entries(tree, named), []
    for change in changes:
        # `diff -u file.orig file` names a file that was never in the tree.
        path = next((path for path in (change.old_path, change.new_path) if path in entries), None)
        if path and change.old_path and change.new_path:
            files.append((path, change.hunks))
        elif not path and any(hunk.old_lines for hunk in change.hunks):
            remedy = (
                suggest(change.path, store.entries(tree), _REFRESH)
                + " (a -p0 in the series keeps whole paths)"
            )
            raise BuildError(
                Place(diff.file, change.hunks[0].patch_line),
                f"the source has no file {change.path}",
                remedy=remedy,
            )
    for (path, hunks), content in zip(
        files, store.read_each(entries[path].blob for path, _ in files), strict=True
    ):
        lines = content.removesuffix(b"\n").split(b"\n") if content else []
        growth = end = 0
        for hunk in hunks:
            place = Place(diff.file, hunk.patch_line)
            start = _locate(place, path, hunk, lines)
            if start < end:
                raise BuildError(
                    place,
                    f"the hunk for {path}:{hunk.start} overlaps or precedes the one before it",
                    remedy=_REFRESH,
                )
            end = start + len(hunk.old_lines)
            if not hunk.ends_with_context and end != len(lines):  # Git would move it to the end of the file.
                remedy = "make the diff with context lines, as `diff -u` does"
                raise BuildError(
                    place, f"the hunk for {path}:{hunk.start} has no context after it", remedy=remedy
                )
            if hunk.old_lines and start + 1 != hunk.start:
                note(
                    f"{diff.name}: the hunk for {path}:{hunk.start} moved by {start + 1 - hunk.start:+} lines"
                )
            yield hunk, start + 1 + growth
            growth += hunk.added - hunk.removed


def _locate(place: Place, path: str, hunk: Hunk, lines: list[bytes]) -> int:
    """The index of the hunk's first line."""
    old, stated = list(hunk.old_lines), hunk.start - 1
    if not old:
        return hunk.start
    if lines[stated : stated + len(old)] == old:
        return stated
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
    start = starts[0]
    heading = next((line for line in reversed(lines[:start]) if _HEADING.match(line)), b"")
    if not heading.startswith(hunk.heading):
        expected, found = _decoded([hunk.heading, heading])
        problem = f"{subject} fits only at line {start + 1}, in another function"
        raise BuildError(place, problem, expected=expected, found=found, remedy=_REFRESH)
    if not hunk.heading and (nearer := _nearer_lookalike(old, lines, stated, start)) is not None:
        problem = f"{subject} fits only at line {start + 1}, but looks meant for line {nearer + 1}"
        raise BuildError(place, problem, remedy=_REFRESH)
    return start


def _nearer_lookalike(old: list[bytes], lines: list[bytes], stated: int, start: int) -> int | None:
    """A place nearer to the stated one where most of the hunk's lines match: its target, since changed."""
    telling = [(offset, line) for offset, line in enumerate(old) if re.search(rb"\w", line)][:_COMPARED_LINES]
    distance = abs(start - stated)
    for other in range(max(stated - distance + 1, 0), min(stated + distance, len(lines) - len(old) + 1)):
        if 2 * sum(lines[other + offset] == line for offset, line in telling) >= max(len(telling), 1):
            return other
    return None


def _decoded(lines: list[bytes]) -> list[str]:
    return [line.decode(errors="replace") for line in lines]
