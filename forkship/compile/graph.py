"""Reads and writes the Ninja file that CMake generates. Paths and values stay as Ninja spells them."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from pathlib import Path

from forkship.files import write_if_changed

_STATEMENT = re.compile(r"^build (.*)\n((?:  .*\n)*)", re.MULTILINE)
_WORD = re.compile(r"(?:[^ $:]+|\$.)+|:")
_COMPILE_RULE = re.compile(r"(\w+?)_COMPILER__")
_SEPARATORS = ("|", "||", "|@")


def escaped(path: str) -> str:
    return re.sub(r"[$ :]", r"$\g<0>", path)


def unescaped(word: str) -> str:
    return re.sub(r"\$([$ :])", r"\1", word)


@dataclass(eq=False)
class Edge:
    outputs: list[str]
    rule: str
    inputs: list[str]
    others: list[str] = field(default_factory=list)  # implicit and order-only inputs, with their bars
    variables: dict[str, str] = field(default_factory=dict)

    @property
    def output(self) -> str:
        return self.outputs[0]

    @property
    def language(self) -> str:
        """Empty unless it compiles a file."""
        return match[1] if (match := _COMPILE_RULE.match(self.rule)) else ""

    @property
    def links(self) -> bool:
        return "_LINKER__" in self.rule

    @property
    def archives(self) -> bool:
        return "_STATIC_LIBRARY_LINKER__" in self.rule

    @property
    def source(self) -> Path:
        return Path(unescaped(self.inputs[0]))

    def text(self) -> str:
        head = f"build {' '.join(self.outputs)}: {' '.join([self.rule, *self.inputs, *self.others])}\n"
        return head + "".join(f"  {name} = {value}\n" for name, value in self.variables.items())


class Graph:
    def __init__(self, file: Path) -> None:
        self.folder = file.parent
        text = os.fsdecode(file.read_bytes()).replace("\r\n", "\n")
        self.edges = [_edge(*statement) for statement in _STATEMENT.findall(text)]
        rest = [line for line in _STATEMENT.sub("", text).split("\n") if line and not line.startswith("#")]
        self.header = [line for line in rest if not line.startswith("default ")]
        self._defaults = [line for line in rest if line.startswith("default ")]

    def write(self, file: Path) -> None:
        parts = [*self.header, *(edge.text() for edge in self.edges), *self._defaults, ""]
        write_if_changed(file, os.fsencode("\n".join(parts)))

    def needed_for(self, targets: Iterable[str]) -> list[Edge]:
        makers = {output: edge for edge in self.edges for output in _paths(edge.outputs)}
        needed: set[Edge] = set()
        pending = [*map(escaped, targets)] or ["all"]
        while pending:
            if (edge := makers.get(pending.pop())) and edge not in needed:
                needed.add(edge)
                pending += (*edge.inputs, *edge.others)
        return [edge for edge in self.edges if edge in needed]

    def users(self) -> dict[str, list[Edge]]:
        users: dict[str, list[Edge]] = {}
        for edge in self.edges:
            for path in _paths((*edge.inputs, *edge.others)):
                users.setdefault(path, []).append(edge)
        return users


def _paths(words: Iterable[str]) -> Iterator[str]:
    return (word for word in words if word not in _SEPARATORS)


def _edge(head: str, body: str) -> Edge:
    words = _WORD.findall(head)
    colon = words.index(":")
    rule, *inputs = words[colon + 1 :]
    bar = next((n for n, word in enumerate(inputs) if word in _SEPARATORS), len(inputs))
    pairs = (line.partition("=") for line in body.split("\n")[:-1])
    variables = {name.strip(): value.lstrip(" ") for name, _, value in pairs}
    return Edge(words[:colon], rule, inputs[:bar], inputs[bar:], variables)
