"""unity/<target>.json: the groups that were checked, each tied to all that the check depended on."""

import os
import posixpath
import re
from collections import Counter
from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path

import msgspec

from forkship.compile.graph import Edge, Graph, escaped, unescaped
from forkship.errors import InputError
from forkship.files import digest, sha256, sha256_file, write_if_changed
from forkship.git import Entry
from forkship.plan.documents import read_text, shown
from forkship.plan.model import Plan, Target

FORMAT = 1
_MAX_BYTES = 64 << 20
_SETTINGS = ("DEFINES", "INCLUDES", "FLAGS")
_QUOTING = re.compile(r'["\\$]')
_NOT_MEANING = re.compile(r" (-O\S*|-g\S*|-f\w+-prefix-map=\S*)")


class Group(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    objects: tuple[str, ...]  # what Ninja would make of each member
    reads: tuple[str, ...]  # the files of the tree that they are made from
    digest: str


class _Header(msgspec.Struct, frozen=True):
    format: int


class _Lock(_Header, frozen=True, forbid_unknown_fields=True):
    groups: tuple[Group, ...]


def read_lock(plan: Plan, target: Target) -> tuple[Group, ...]:
    if not (file := plan.unity_lock(target)).exists():
        return ()
    text = read_text(file, limit=_MAX_BYTES)
    try:
        if (found := msgspec.json.decode(text, type=_Header).format) != FORMAT:
            problem = f"has format {found}, and this Forkship reads {FORMAT}"
            raise InputError(shown(file), problem, remedy="upgrade Forkship")
        groups = msgspec.json.decode(text, type=_Lock).groups
        for name, count in Counter(name for group in groups for name in group.objects).most_common(1):
            if count > 1:  # as after keeping both sides of a merge
                raise msgspec.ValidationError(f"{name} is in {count} groups")
        return groups
    except msgspec.DecodeError as error:
        remedy = f"run `scons unity target={target.name.partition('/')[0]}` to write it again"
        raise InputError(shown(file), "is damaged", found=str(error), remedy=remedy) from None


def write_lock(plan: Plan, target: Target, groups: Sequence[Group]) -> None:
    """A line for each group, so that a diff shows which ones changed."""
    lines = b",\n".join(map(msgspec.json.encode, sorted(groups, key=lambda group: group.objects)))
    write_if_changed(plan.unity_lock(target), b'{"format":%d,"groups":[\n%s\n]}\n' % (FORMAT, lines))


class Grouper:
    """Makes groups of one configured build, and the edges that compile them."""

    def __init__(
        self, plan: Plan, target: Target, graph: Graph, tree: dict[str, Entry], versions: Mapping[str, str]
    ) -> None:
        self._plan, self._graph, self._tree = plan, graph, tree
        self._toolchain = [target.toolchain.pin, versions.get("C"), versions.get("CXX")]
        self._requires = target.requires
        places = (plan.scratch(target), plan.build, plan.toolchains.parent)
        folders = (_QUOTING.sub("", path.as_posix()) for path in places)
        version = rf"(?<![\w.]){re.escape(plan.version)}(?![\w.])"
        self._local = re.compile("|".join([*map(re.escape, sorted(folders, key=len, reverse=True)), version]))
        self._compiles = {edge.output: edge for edge in graph.edges if edge.language}
        self._users = graph.users()

    def kind(self, edge: Edge) -> tuple[str, ...]:
        """Only files of one kind can be merged. It is the same in every checkout, and for every version."""
        settings = _QUOTING.sub("", "".join(f" {edge.variables.get(name, '')}" for name in _SETTINGS))
        users = (user.output for user in self._users.get(edge.output, ()))
        return (edge.rule, _NOT_MEANING.sub("", self._local.sub("", settings)), *users)

    def group(self, members: Sequence[Edge], reads: Sequence[str]) -> Group:
        sources = [
            self._included(edge) if edge.source.is_relative_to(self._plan.tree) else sha256_file(edge.source)
            for edge in members
        ]
        blobs = [self._tree.get(path) for path in reads]
        kinds = [self.kind(edge) for edge in members]
        packages = [name for name in self._requires if f"/{name.partition('/')[0]}/" in kinds[0][1]]
        checked = digest([self._toolchain, packages, kinds, sources, reads, blobs])
        return Group(tuple(edge.output for edge in members), tuple(reads), checked[:32])

    def members_if_current(self, group: Group) -> list[Edge]:
        members = [self._compiles[name] for name in group.objects if name in self._compiles]
        is_whole = bool(members) and all(edge.source.exists() for edge in members)
        return members if is_whole and self.group(members, group.reads) == group else []

    def merged(self, members: Sequence[Edge]) -> Edge:
        """Writes the group's source. Its name follows from its text, so no older object passes for it."""
        first = members[0]
        text = "".join(f'#include "{self._included(edge)}"\n' for edge in members)
        name = f"unity-{sha256(os.fsencode(first.output + text))[:12]}{first.source.suffix}"
        write_if_changed(self._graph.folder / name, os.fsencode(text))
        output = posixpath.join(posixpath.dirname(first.output), name + Path(first.output).suffix)
        # The compiler finds each member through "./", which __FILE__ must not show.
        flags = f"-w -ffile-prefix-map=./{escaped(self._relative(self._plan.tree))}/="
        changed = {"FLAGS": f"{first.variables.get('FLAGS', '')} {flags}", "DEP_FILE": f"{name}.d"}
        return replace(first, outputs=[output], inputs=[name], variables=first.variables | changed)

    def merge(self, members: Sequence[Edge]) -> Edge:
        """Links the group's object in place of its members'."""
        merged, objects = self.merged(members), {edge.output for edge in members[1:]}
        self._graph.edges.append(merged)
        for user in self._users.get(first := members[0].output, ()):
            user.inputs = [
                merged.output if path == first else path for path in user.inputs if path not in objects
            ]
        return merged

    def _included(self, edge: Edge) -> str:
        return self._relative(self._graph.folder / unescaped(edge.inputs[0]))

    def _relative(self, path: Path) -> str:
        return Path(os.path.relpath(path, self._graph.folder)).as_posix()
