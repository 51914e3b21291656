"""Turns CMake's Ninja file into the one that runs: cold code, unity groups, the order of jobs, and limits."""

import re
from collections.abc import Callable, Sequence
from fnmatch import fnmatchcase

from forkship import posix
from forkship.compile.graph import Edge, Graph
from forkship.compile.unity.lock import Grouper, read_lock
from forkship.plan.documents import shown
from forkship.plan.model import Plan, Target

_FOR_SPEED = re.compile(r"(?<!\S)-O[23](?!\S)")
_FOR_COLD = {"C": "-Os", "CXX": "-Os", "CUDA": "-O1"}  # nvcc's -O is for host code alone, and has no `s`.
_CUDA_JOB_BYTES = 1 << 30
_RANKS, _RANK_STEP = 6, 40  # A step is longer than any real chain of libraries.

Units = dict[Edge, list[Edge]]  # each compile, and the ones that it stands for


def is_cold(plan: Plan, target: Target, edge: Edge) -> bool:
    path = edge.source.as_posix().removeprefix(f"{plan.tree.as_posix()}/")
    return edge.language in _FOR_COLD and any(fnmatchcase(path, pattern) for pattern in target.cmake.cold)


def schedule(
    plan: Plan,
    target: Target,
    graph: Graph,
    needed: Sequence[Edge],
    grouper: Callable[[], Grouper],
    note: Callable[[str], None],
) -> list[str]:
    """Writes build.ninja, and returns the goals to add to Ninja's command."""
    units = {edge: [edge] for edge in needed if edge.language}
    objects = {edge.output for edge in units}
    if groups := [group for group in read_lock(plan, target) if objects.intersection(group.objects)]:
        maker = grouper()
        current = [members for group in groups if (members := maker.members_if_current(group))]
        for members in current:
            units[maker.merge(members)] = members
            for edge in members:
                units.pop(edge, None)
        if stale := len(groups) - len(current):
            note(
                f"{stale} of the {len(groups)} groups in {shown(plan.unity_lock(target))} are out of date,"
                " so their files compile one by one; `scons unity` renews them"
            )
    for edge, members in units.items():
        if all(is_cold(plan, target, member) for member in members):
            edge.variables["FLAGS"] = _FOR_SPEED.sub(
                _FOR_COLD[edge.language], edge.variables.get("FLAGS", "")
            )
    ranks = _start_large_jobs_first(graph, units)
    _limit_cuda_jobs(graph, units)
    for edge in needed:
        if "COMMAND" in edge.variables:
            edge.variables["COMMAND"] = posix.without_job_pool(edge.variables["COMMAND"])
    graph.write(graph.folder / "build.ninja")
    return ranks


def _start_large_jobs_first(graph: Graph, units: Units) -> list[str]:
    """Ninja starts the job with the longest chain of others waiting for it, so large ones get a long chain.

    The chain's links never run: their files exist, and they wait for their inputs without reading them.
    """
    sizes = {
        edge: sum(member.source.stat().st_size for member in members if member.source.exists())
        for edge, members in units.items()
    }
    largest = max(sizes.values(), default=0)
    (graph.folder / "forkship-ranks").mkdir(exist_ok=True)
    graph.header.append("rule RANK\n  command = exit 1\n  generator = 1")
    waiting: list[list[str]] = [[] for _ in range(_RANKS * _RANK_STEP)]
    for edge, size in sizes.items():
        if size and (rank := (largest // size).bit_length() - 1) < _RANKS:
            waiting[rank * _RANK_STEP].append(edge.output)
    previous: list[str] = []
    for number, inputs in enumerate(waiting):
        link = f"forkship-ranks/{number}"
        if not (graph.folder / link).exists():
            (graph.folder / link).touch()
        graph.edges.append(Edge([link], "RANK", [], ["||", *previous, *inputs]))
        previous = [link]
    return previous


def _limit_cuda_jobs(graph: Graph, units: Units) -> None:
    if edges := [edge for edge in units if edge.language == "CUDA"]:
        graph.header.append(
            f"pool forkship_cuda\n  depth = {max(posix.memory_bytes() // _CUDA_JOB_BYTES, 1)}"
        )
        for edge in edges:
            edge.variables.setdefault("pool", "forkship_cuda")
