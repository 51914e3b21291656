"""Reads patches/series and the patches that it lists."""

import re
from pathlib import Path

from msgspec import Struct

from forkship.errors import InputError, suggest
from forkship.files import sha256, walk
from forkship.plan.convert import convert
from forkship.plan.diffs import FileDiff, clean_diff, parse_diff
from forkship.plan.documents import Place, read_bytes, read_document, read_text, shown, where
from forkship.plan.patterns import compile_pattern
from forkship.plan.schema import Edit, EditFile

MAX_PATCH_BYTES = 256 << 20
_EDIT_SUFFIXES = (".yaml", ".yml")
_PATCH_SUFFIXES = (".patch", ".diff", *_EDIT_SUFFIXES)
_SERIES_LINE = re.compile(r"(?P<name>.+?)(?:\s+-p(?P<strip>\d))?")


class Patch(Struct, frozen=True, kw_only=True):
    name: str
    sha256: str
    reason: str
    upstream_status: str


class Diff(Patch, frozen=True, kw_only=True):
    file: Path
    data: bytes
    strip: int | None
    changes: tuple[FileDiff, ...]


class Edits(Patch, frozen=True, kw_only=True):
    edits: tuple[Edit, ...]


def read_series(folder: Path) -> tuple[Diff | Edits, ...]:
    """The patches in the order that they apply: diffs, then anchored edits."""
    series = folder / "series"
    text = read_text(series) if series.exists() else ""
    present = walk(folder) if folder.is_dir() else []
    patches: dict[str, Diff | Edits] = {}
    for number, line in enumerate(text.splitlines(), 1):
        entry = _SERIES_LINE.fullmatch(re.sub(r"(^|\s)#.*", "", line).strip())
        if not entry:
            continue
        name, place = entry["name"].removeprefix("./"), Place(series, number)
        if name in patches:
            raise InputError(place, f"'{name}' is listed twice", remedy="keep one")
        if not (folder / name).is_file():
            raise InputError(place, f"there is no patch '{name}'", remedy=suggest(name, present))
        if name.endswith(_EDIT_SUFFIXES):
            patches[name] = _read_edits(name, folder / name)
        else:
            patches[name] = _read_diff(name, folder / name, int(entry["strip"]) if entry["strip"] else None)
    for name in present:
        is_patch = name.endswith(_PATCH_SUFFIXES) and not Path(name).name.startswith(".")
        if is_patch and name not in patches and not re.search(rf"#(.*\s)?{re.escape(name)}(\s|$)", text):
            remedy = f"add it to {shown(series)}, or list it there after a # to leave it out"
            raise InputError(shown(folder / name), "this patch is not in the series", remedy=remedy)
    return tuple(sorted(patches.values(), key=lambda patch: isinstance(patch, Edits)))


def anchor_of(edit: Edit) -> tuple[str, str]:
    """The edit's action (before, after or replace) and its anchor."""
    given = {"before": edit.before, "after": edit.after, "replace": edit.replace}
    anchors = [(action, anchor) for action, anchor in given.items() if anchor is not None]
    if len(anchors) != 1:
        found = " and ".join(action for action, _ in anchors) or "none"
        expected = "one of before, after, replace"
        raise InputError(where(edit.file), "an edit needs exactly one anchor", expected=expected, found=found)
    return anchors[0]


def _read_diff(name: str, file: Path, strip: int | None) -> Diff:
    data = clean_diff(read_bytes(file, limit=MAX_PATCH_BYTES))
    changes = parse_diff(file, data, strip)
    header = re.split(rb"(?m)^(?:diff |---)", data, maxsplit=1)[0].decode(errors="replace")
    subject = re.search(r"(?m)^Subject: *(?:\[.*?\] *)?(.*)", header)
    status = re.search(r"(?mi)^Upstream-Status: *(.*)", header)
    return Diff(
        name=name,
        sha256=sha256(data),
        reason=subject[1] if subject else header.strip().partition("\n")[0],
        upstream_status=status[1] if status else "",
        file=file,
        data=data,
        strip=strip,
        changes=changes,
    )


def _read_edits(name: str, file: Path) -> Edits:
    document = convert(read_document(file), EditFile)
    for edit in document.edits:
        action, anchor = anchor_of(edit)
        pattern = compile_pattern(anchor, regex=edit.regex)
        if edit.regex and action == "replace":
            try:
                pattern.sub(edit.text, "")
            except (re.error, IndexError) as error:
                remedy = r"write \1 for a group and \\ for a backslash"
                raise InputError(
                    where(edit.text), f"not a valid replacement: {error}", remedy=remedy
                ) from None
    return Edits(
        name=name,
        sha256=sha256(read_text(file).encode()),
        reason=document.reason,
        upstream_status=document.upstream_status,
        edits=document.edits,
    )
