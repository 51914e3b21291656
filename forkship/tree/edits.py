"""Applies anchored edits."""

import re

from forkship.errors import BuildError, suggest
from forkship.git import LINK, Entry, Git
from forkship.plan.documents import where
from forkship.plan.patterns import compile_pattern
from forkship.plan.schema import Edit
from forkship.plan.series import Edits, anchor_of
from forkship.tree.closest import closest_text


def apply_edits(store: Git, tree: str, patch: Edits) -> str:
    entries = store.entries(tree)
    for edit in patch.edits:
        entry = entries.get(edit.file)
        if entry is None or entry.mode == LINK:
            remedy = "edit the file that the link points to" if entry else suggest(edit.file, entries)
            raise BuildError(where(edit.file), f"the source has no file {edit.file}", remedy=remedy)
        text = store.read(entry.blob).decode(errors="surrogateescape")
        edited = edit_text(text, edit).encode(errors="surrogateescape")
        entries[edit.file] = Entry(entry.mode, *store.store_each([edited]))
    return store.write_tree(entries)


def edit_text(text: str, edit: Edit) -> str:
    # Anchors and new text are written with LF. A file that uses CRLF throughout keeps it.
    line_end = "\r\n" if "\r\n" in text and text.count("\r\n") == text.count("\n") else "\n"
    original = text.replace(line_end, "\n")
    action, anchor = anchor_of(edit)
    matches = list(compile_pattern(anchor, regex=edit.regex).finditer(original))
    if len(matches) != edit.count:
        raise _miss(original, edit, anchor, matches)
    pieces, position = [], 0
    for match in matches:
        start, end, new = _change(original, match, action, edit)
        pieces += [original[position:start], new]
        position = end
    edited = "".join(pieces) + original[position:]
    if edited == original:
        raise BuildError(where(anchor), f"the edit changes nothing in {edit.file}", remedy="take it out")
    return edited.replace("\n", line_end)


def _change(text: str, match: re.Match[str], action: str, edit: Edit) -> tuple[int, int, str]:
    """The span to replace and its new text. `before` and `after` insert whole lines."""
    if action == "replace":
        return match.start(), match.end(), match.expand(edit.text) if edit.regex else edit.text
    lines = edit.text.removesuffix("\n")
    if action == "before":
        line_start = text.rfind("\n", 0, match.start()) + 1
        return line_start, line_start, f"{lines}\n"
    line_end = text.find("\n", max(match.start(), match.end() - 1))
    line_end = len(text) if line_end < 0 else line_end
    return line_end, line_end, f"\n{lines}"


def _miss(text: str, edit: Edit, anchor: str, matches: list[re.Match[str]]) -> BuildError:
    if matches:
        found = "lines " + ", ".join(str(text.count("\n", 0, match.start()) + 1) for match in matches[:20])
    else:
        literal = re.sub(r"\\[a-zA-Z]|[\\^$*+?]", "", anchor) if edit.regex else anchor
        found = closest_text(literal.rstrip("\n").split("\n"), text.split("\n"))
    problem = f"the anchor matches {len(matches)} times in {edit.file}, not {edit.count}"
    return BuildError(
        where(anchor), problem, expected=anchor, found=found, remedy="correct the anchor or its count"
    )
