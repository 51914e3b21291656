"""Finds recipes, presets and toolchains: the project's own first, then the built-in ones."""

from collections.abc import Iterator
from functools import cache
from pathlib import Path

from forkship.errors import InputError, unknown_name
from forkship.plan.documents import Table, Text, merge, read_document, where

PACKAGE = Path(__file__).parent.parent
# A wheel carries them inside the package; a checkout has them at its top.
BUILT_IN = PACKAGE / "builtin" if (PACKAGE / "builtin").is_dir() else PACKAGE.parent

ADDITIVE_KEYS = frozenset(
    {
        "cold",
        "contract",
        "includes",
        "licenses",
        "requires",
        "tool_requires",
        "system_libraries",
        "vendor_libraries",
        "system_symbols",
    }
)
_SUFFIXES = (".yaml", ".yml")


class Catalog:
    def __init__(self, root: Path, folder: str, kind: str) -> None:
        self._folders = list(dict.fromkeys((root / folder, BUILT_IN / folder)))
        self._kind = kind
        self._read = cache(read_document)

    def names(self) -> list[str]:
        files = (file for folder in self._folders for file in folder.glob("[!.]*"))
        return sorted({file.stem for file in files if file.suffix in _SUFFIXES})

    def chain(self, name: str) -> list[Table]:
        """The named document and all that it extends, most basic first."""
        chain: list[Table] = []
        seen: list[Path] = []
        while True:
            files = list(self._files(name))
            if not files:
                raise unknown_name(where(name), self._kind, name, self.names())
            # Skipping files already read lets a project's file extend the built-in of the same name.
            file = next((file for file in files if file not in seen), None)
            if file is None:
                raise InputError(where(name), f"the {self._kind} '{name}' extends itself")
            seen.append(file)
            chain.insert(0, self._read(file))
            parent = chain[0].get(Text("extends"))
            if not isinstance(parent, Text):
                return chain
            name = parent

    def document(self, name: str) -> Table:
        merged, *rest = self.chain(name)
        for layer in rest:
            merged = merge(merged, layer, additive=ADDITIVE_KEYS)
        return merged

    def _files(self, name: str) -> Iterator[Path]:
        for folder in self._folders:
            files = [file for suffix in _SUFFIXES if (file := folder / f"{name}{suffix}").is_file()]
            if len(files) > 1:
                raise InputError(
                    files[1], f"{files[0].name} defines the same {self._kind}", remedy="keep one"
                )
            yield from files
