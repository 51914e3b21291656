"""What CMake's file API says about a configured tree."""

from collections.abc import Iterable
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from forkship.errors import InputError, suggest
from forkship.plan.documents import where

_API = ".cmake/api/v1"
_QUERIES = ("codemodel-v2", "cache-v2", "cmakeFiles-v1", "toolchains-v1")


class CacheEntry(NamedTuple):
    type: str
    value: str


def request_model(folder: Path) -> None:
    (folder / _API / "query").mkdir(parents=True)
    for query in _QUERIES:
        (folder / _API / "query" / query).touch()


class BuildModel:
    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._index = self._read(max((folder / _API / "reply").glob("index-*.json")).name)
        self._configuration = self._reply("codemodel-v2")["configurations"][0]

    def cache(self) -> dict[str, CacheEntry]:
        return {
            entry["name"]: CacheEntry(entry["type"], entry["value"])
            for entry in self._reply("cache-v2")["entries"]
        }

    def scripts(self) -> list[Path]:
        """The files that configuring read, apart from CMake's own and those that it made."""
        reply = self._reply("cmakeFiles-v1")
        inputs = (file for file in reply["inputs"] if not file.get("isCMake") and not file.get("isGenerated"))
        return [Path(reply["paths"]["source"], file["path"]) for file in inputs]

    def tool_versions(self) -> dict[str, str]:
        compilers = {
            entry["language"]: entry["compiler"] for entry in self._reply("toolchains-v1")["toolchains"]
        }
        versions = {
            name: f"{tool['id']} {tool['version']}" for name, tool in compilers.items() if "version" in tool
        }
        return versions | {"CMake": self._index["cmake"]["version"]["string"]}

    def installers(self) -> list[Any]:
        directories = self._configuration["directories"]
        return [rule for entry in directories for rule in self._read(entry["jsonFile"]).get("installers", ())]

    def closure(self, names: Iterable[str]) -> dict[str, Any]:
        """By id: the named targets, what they depend on, and what is exported in one set with them."""
        summaries = {target["id"]: target for target in self._configuration["targets"]}
        ids = {target["name"]: target["id"] for target in summaries.values()}
        for name in names:
            if name not in ids:
                raise InputError(
                    where(name), f"the tree has no CMake target '{name}'", remedy=suggest(name, ids)
                )
        export_sets = [
            {target["id"] for target in rule.get("exportTargets", ())} for rule in self.installers()
        ]
        targets: dict[str, Any] = {}
        pending = [ids[name] for name in names]
        while pending:
            if (key := pending.pop()) in summaries and key not in targets:
                targets[key] = self._read(summaries[key]["jsonFile"])
                pending += [dependency["id"] for dependency in targets[key].get("dependencies", ())]
                pending += [member for members in export_sets if key in members for member in members]
        return targets

    def _reply(self, query: str) -> Any:
        return self._read(self._index["reply"][query]["jsonFile"])

    def _read(self, name: str) -> Any:
        return msgspec.json.decode((self.folder / _API / "reply" / name).read_bytes())
