"""Finds groups: tries files together, and evicts those that fail to compile there or change their meaning."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path

from forkship.compile.graph import Edge
from forkship.compile.unity.archives import linked_into
from forkship.compile.unity.lock import Group, Grouper
from forkship.compile.unity.meaning import Meaning, changed_members
from forkship.compile.unity.trials import Trial

# A group costs about as much as the largest single files of real projects, so many cores stay busy.
MAX_LINES, MAX_MEMBERS = 360_000, 64
_DIAGNOSTIC = re.compile(r"(?:In file included from .*\n)*.*\berror: .*\n(?:(?:In file .*\n)*.*note: .*\n)*")


@dataclass(frozen=True, eq=False)
class Member:
    position: int  # in the link, which orders initialisers
    edge: Edge
    meaning: Meaning
    reads: frozenset[str]


@dataclass(frozen=True)
class Search:
    grouper: Grouper
    try_all: Callable[[Sequence[Edge]], Iterator[Trial]]
    may_join: Callable[[Edge, Trial], bool]
    is_cold: Callable[[Edge], bool]
    on_eviction: Callable[[Edge, str], None]

    def groups(self, needed: Sequence[Edge]) -> list[Group]:
        found: list[Group] = []
        # Each is the groups being tried for one kind of file, and the files that they have evicted.
        batches: list[tuple[list[list[Member]], list[Member]]] = [
            (_divided(members), []) for members in self._kinds(needed)
        ]
        while tried := [(group, batch) for batch in batches for group in batch[0]]:
            edges = [self.grouper.merged([member.edge for member in group]) for group, _ in tried]
            for batch in batches:
                batch[0].clear()
            for (group, (retry, evicted)), edge, trial in zip(tried, edges, self.try_all(edges), strict=True):
                if not (clashing := self._clashing(group, edge, trial)):
                    reads = sorted(trial.reads.union(*(member.reads for member in group)))
                    found.append(self.grouper.group([member.edge for member in group], reads))
                    continue
                evicted += clashing
                if len(rest := [member for member in group if member not in clashing]) > 1:
                    retry.append(rest)
            for retry, evicted in batches:
                retry += _divided(evicted)
                evicted[:] = [member for member in evicted if not any(member in group for group in retry)]
        return found

    def _kinds(self, needed: Sequence[Edge]) -> list[list[Member]]:
        edges = [edge for edge in needed if edge.language in ("C", "CXX")]
        trials = dict(zip(edges, self.try_all(edges), strict=True))
        homes = linked_into(
            needed, {edge.output: trial.meaning for edge, trial in trials.items() if trial.meaning}
        )
        kinds = defaultdict(list)
        for position, (edge, trial) in enumerate(trials.items()):
            if trial.meaning and homes[edge.output] and self.may_join(edge, trial):
                kind = (self.grouper.kind(edge), homes[edge.output], self.is_cold(edge))
                kinds[kind].append(Member(position, edge, trial.meaning, trial.reads))
        return list(kinds.values())

    def _clashing(self, group: list[Member], edge: Edge, trial: Trial) -> list[Member]:
        """Never all of them, so that the search ends."""
        if trial.meaning:
            indexes = changed_members(trial.meaning, [member.meaning for member in group])
            reasons = dict.fromkeys(indexes, "its code changes there")
        else:
            reasons = dict(_blamed(trial.output, edge.source, [member.edge.source for member in group]))
            reasons = reasons or dict.fromkeys(
                range(len(group) // 2, len(group)), "the group does not compile"
            )
        if len(reasons) == len(group):
            del reasons[0]
        for index, reason in reasons.items():
            self.on_eviction(group[index].edge, reason)
        return [group[index] for index in sorted(reasons)]


def _blamed(output: str, merged: Path, sources: list[Path]) -> Iterator[tuple[int, str]]:
    """For each error, the last member that it names."""
    lines = re.compile(rf"{re.escape(merged.name)}:(\d+)")
    for diagnostic in reversed(_DIAGNOSTIC.findall(output)):
        named = [int(line) - 1 for line in lines.findall(diagnostic)]
        named += [index for index, source in enumerate(sources) if f"/{source.name}:" in diagnostic]
        if named:
            yield max(named), diagnostic.partition("error: ")[2].partition("\n")[0]


def _divided(members: Sequence[Member]) -> list[list[Member]]:
    """Largest first, each joins the group that already has most of its templates, and room for the rest."""
    drafts: list[_Draft] = []
    for member in sorted(members, key=lambda member: -sum(member.meaning.sizes.values())):
        growths = {draft: draft.growth(member) for draft in drafts}
        if not (open_ones := [draft for draft in drafts if draft.takes(member, growths[draft])]):
            drafts.append(_Draft())
        min(open_ones, key=growths.__getitem__, default=drafts[-1]).add(member)
    groups = (sorted(draft.members, key=lambda member: member.position) for draft in drafts)
    return [group for group in groups if len(group) > 1]


@dataclass(eq=False)
class _Draft:
    members: list[Member] = field(default_factory=list)
    functions: set[str] = field(default_factory=set)
    state: set[str] = field(default_factory=set)
    lines: int = 0

    def growth(self, member: Member) -> int:
        return sum(lines for name, lines in member.meaning.sizes.items() if name not in self.functions)

    def takes(self, member: Member, growth: int) -> bool:
        """Two files that have a static variable of one name would come to share it."""
        has_room = len(self.members) < MAX_MEMBERS and self.lines + growth <= MAX_LINES
        return has_room and self.state.isdisjoint(member.meaning.state)

    def add(self, member: Member) -> None:
        self.lines += self.growth(member)
        self.members.append(member)
        self.functions.update(member.meaning.sizes)
        self.state |= member.meaning.state
