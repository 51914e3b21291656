"""The small languages in project files: `{placeholders}`, regular expressions and globs."""

import re
from collections.abc import Collection, Mapping
from fnmatch import fnmatchcase

from forkship.errors import BuildError, InputError, suggest, unknown_name
from forkship.plan.documents import Text, where

# `${name}` belongs to CMake or the shell, and `{{name}}` stands for `{name}` itself.
_PLACEHOLDER = re.compile(r"(?<!\$)\{(\{[a-z_]+\}|[a-z_]+)\}")


def expand(text: str, values: Mapping[str, str]) -> str:
    def value(match: re.Match[str]) -> str:
        if match[1].startswith("{"):
            return match[1]
        if match[1] not in values:
            raise unknown_name(where(text), "placeholder", match[0], (f"{{{name}}}" for name in values))
        return values[match[1]]

    expanded = _PLACEHOLDER.sub(value, text)
    return Text.at(text.place, expanded) if isinstance(text, Text) else expanded


def compile_pattern(text: str, *, regex: bool) -> re.Pattern[str]:
    try:
        return re.compile(text if regex else re.escape(text), re.MULTILINE)
    except (re.error, OverflowError, RecursionError) as error:
        raise InputError(where(text), f"not a valid regular expression: {error}", found=text) from None


def files_matching(glob: str, paths: Collection[str]) -> list[str]:
    """At least one: a glob that matches nothing is a typo, or upstream has moved the files."""
    if matches := [path for path in paths if fnmatchcase(path, glob)]:
        return matches
    raise BuildError(where(glob), f"no file matches '{glob}'", remedy=suggest(glob, paths))
