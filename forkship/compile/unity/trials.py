"""Compiles files to LLVM IR, with the build's own commands and through Ninja."""

import copy
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from forkship.compile.graph import Edge, Graph
from forkship.compile.unity.meaning import IR_FLAGS, Meaning, read_meaning
from forkship.files import fresh_folder, remove

_FOLDER, _BUILD_FILE = "unity-trials", "unity-trials.ninja"
_HEADING = re.compile(rf"FAILED: .*{_FOLDER}/(\d+)\.ll|\[\d+/\d+\] |ninja: ")
_DEPENDENCY = re.compile(r"(?:\\.|[^\s\\])+")

RunNinja = Callable[[list[str], Callable[[str], None]], object]


class Trial(NamedTuple):
    meaning: Meaning | None  # None if it did not compile
    reads: frozenset[str]  # files of the tree
    generated: frozenset[Path]  # those that it read from the build's folder
    output: str


def try_all(graph: Graph, tree: Path, run_ninja: RunNinja, edges: Sequence[Edge]) -> Iterator[Trial]:
    folder = fresh_folder(graph.folder / _FOLDER)
    trials = [_as_trial(edge, f"{_FOLDER}/{number}") for number, edge in enumerate(edges)]
    graph = copy.copy(graph)
    graph.edges = [*graph.edges, *trials, Edge([f"{_FOLDER}/all"], "phony", [edge.output for edge in trials])]
    graph.write(graph.folder / _BUILD_FILE)
    outputs: dict[str | None, list[str]] = defaultdict(list)
    section = None

    def follow(line: str) -> None:
        nonlocal section
        if heading := _HEADING.match(line):
            section = heading[1]
        outputs[section].append(f"{line}\n")

    run_ninja(["-f", _BUILD_FILE, "-k", "0", "-d", "keepdepfile", f"{_FOLDER}/all"], follow)
    top = f"{tree}{os.sep}"
    for number in map(str, range(len(trials))):
        if number in outputs or not (file := folder / f"{number}.ll").exists():
            yield Trial(None, frozenset(), frozenset(), "".join(outputs[number][2:]))
        else:
            paths = _files_read(file.with_suffix(".d"), graph.folder)
            reads = frozenset(Path(path[len(top) :]).as_posix() for path in paths if path.startswith(top))
            generated = frozenset(Path(path) for path in paths if path.startswith(f"{graph.folder}{os.sep}"))
            yield Trial(read_meaning(file.read_text("latin-1")), reads, generated, "")
    remove(folder)


def _as_trial(edge: Edge, stem: str) -> Edge:
    changed = {
        "LAUNCHER": "",
        "FLAGS": f"{edge.variables.get('FLAGS', '')} {IR_FLAGS}",
        "DEP_FILE": f"{stem}.d",
    }
    return replace(edge, outputs=[f"{stem}.ll"], variables=edge.variables | changed)


def _files_read(depfile: Path, folder: Path) -> list[str]:
    words = _DEPENDENCY.findall(os.fsdecode(depfile.read_bytes()))[1:]
    return [os.path.normpath(folder / re.sub(r"\\([ #])|\$(\$)", r"\1\2", word)) for word in words]
