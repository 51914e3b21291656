"""`scons unity`: searches one configured build for groups, and writes its lock."""

from collections.abc import Collection
from functools import partial

from forkship.compile.graph import Edge, unescaped
from forkship.compile.ninja import Ninja
from forkship.compile.schedule import is_cold
from forkship.compile.unity.lock import write_lock
from forkship.compile.unity.search import Search
from forkship.compile.unity.trials import Trial, try_all
from forkship.errors import InputError
from forkship.git import LINK
from forkship.plan.documents import shown


def update_lock(ninja: Ninja, upstream: Collection[str]) -> None:
    """`upstream` has the files that the fork leaves as they are."""
    plan, target, task = ninja.plan, ninja.target, ninja.task
    versions = ninja.model.tool_versions()
    if others := [versions[name] for name in ("C", "CXX") if "Clang" not in versions.get(name, "Clang")]:
        raise InputError(target.name, "checking unity groups needs Clang", found=others[0])
    # A link's blob does not change with the file that it points to.
    readable = {path for path, entry in ninja.checkout.entries().items() if entry.mode != LINK}
    readable -= {file.path for file in plan.staged}
    users = ninja.graph.users()
    shipped = {
        file["path"] for entry in ninja.closure if "install" in entry for file in entry.get("artifacts", ())
    }

    def may_join(edge: Edge, trial: Trial) -> bool:
        """What the fork edits stays out, and what holds its version, so that a change compiles little."""
        if edge.source.is_relative_to(plan.tree):
            is_settled = edge.source.relative_to(plan.tree).as_posix() in upstream
        else:
            is_settled = edge.source.parent.name == "Unity"  # one of the tree's own groups
        has_version = any(plan.version.encode() in file.read_bytes() for file in trial.generated)
        # Who links a shipped static library chooses among its objects.
        is_only_linked = all(
            user.links and not (user.archives and unescaped(user.output) in shipped)
            for user in users[edge.output]
        )
        return is_settled and not has_version and is_only_linked and trial.reads <= readable

    def log_eviction(edge: Edge, reason: str) -> None:
        with task.log.open("a", encoding="utf-8", errors="replace") as log:
            log.write(f"evicted {unescaped(edge.output)}: {reason}\n")

    trials = partial(try_all, ninja.graph, plan.tree, ninja.run)
    search = Search(ninja.grouper(), trials, may_join, partial(is_cold, plan, target), log_eviction)
    with ninja.using_tree():
        groups = search.groups(ninja.needed)
    write_lock(plan, target, groups)
    files, grouped = (
        sum(bool(edge.language) for edge in ninja.needed),
        sum(len(group.objects) for group in groups),
    )
    task.note(f"{shown(plan.unity_lock(target))}: {grouped} of {files} files are in {len(groups)} groups")
