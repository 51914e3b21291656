"""`scons unity`: searches one configured build for groups, and writes its lock."""

from collections.abc import Collection
from functools import partial

from forkship.compile.configure import cmake_graph
from forkship.compile.graph import Edge, unescaped
from forkship.compile.ninja import Ninja
from forkship.compile.schedule import is_cold
from forkship.compile.unity.lock import Grouper, lock_file, write_lock
from forkship.compile.unity.search import Search
from forkship.compile.unity.trials import try_all
from forkship.errors import InputError
from forkship.plan.documents import shown
from forkship.tree.checkout import Checkout


def update_lock(ninja: Ninja, checkout: Checkout, upstream: Collection[str]) -> None:
    """`upstream` has the files that the fork leaves as they are."""
    plan, target, task = ninja.plan, ninja.target, ninja.task
    versions = ninja.model.tool_versions()
    if other := next(
        (versions[name] for name in ("C", "CXX") if "Clang" not in versions.get(name, "Clang")), ""
    ):
        raise InputError(target.name, "checking unity groups needs Clang", found=other)
    graph, tree = cmake_graph(plan, target), checkout.entries()
    grouper = Grouper(plan, target, graph, tree, versions)
    staged = {file.path for file in plan.staged}
    users = graph.users()
    shipped = {
        file["path"] for entry in ninja.closure if "install" in entry for file in entry.get("artifacts", ())
    }

    def may_join(edge: Edge, reads: frozenset[str]) -> bool:
        """What the fork edits stays out, so that an edit compiles only what it touched."""
        if edge.source.is_relative_to(plan.tree):
            is_settled = edge.source.relative_to(plan.tree).as_posix() in upstream
        else:
            is_settled = edge.source.parent.name == "Unity"  # one of the tree's own groups
        # Who links a shipped static library chooses among its objects.
        is_shipped = any(user.archives and unescaped(user.output) in shipped for user in users[edge.output])
        return is_settled and not is_shipped and reads <= tree.keys() and reads.isdisjoint(staged)

    def log_eviction(edge: Edge, reason: str) -> None:
        with task.log.open("a", encoding="utf-8", errors="replace") as log:
            log.write(f"evicted {unescaped(edge.output)}: {reason}\n")

    needed = graph.needed_for(ninja.targets)
    trials = partial(try_all, graph, plan.tree, ninja.run)
    groups = Search(grouper, trials, may_join, partial(is_cold, plan, target), log_eviction).groups(needed)
    write_lock(plan, target, groups)
    files, grouped = sum(bool(edge.language) for edge in needed), sum(len(group.objects) for group in groups)
    task.note(f"{shown(lock_file(plan, target))}: {grouped} of {files} files are in {len(groups)} groups")
