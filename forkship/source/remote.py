"""Fetches one commit and its submodules. Nothing is checked out, so no line ends are converted."""

import os
import re

from forkship.errors import BuildError
from forkship.git import SUBMODULE, Entry, Git
from forkship.plan.documents import beside, where
from forkship.task import Task

# Set when we run inside a git hook, and about that repository. The rest may be credentials.
_REPOSITORY_VARIABLES = re.compile(r"GIT_(DIR|WORK_TREE|INDEX_FILE|COMMON_DIR|NAMESPACE|.*OBJECT_DIRECTOR.*)")


def import_commit(git: Git, url: str, commit: str, task: Task) -> dict[str, Entry]:
    return _with_submodules(git, str(beside(url)) if _is_path(url) else url, commit, where(url), task)


def _is_path(url: str) -> bool:
    return ":" not in url.partition("/")[0]


def _with_submodules(git: Git, url: str, commit: str, subject: str, task: Task) -> dict[str, Entry]:
    _fetch(git, url, commit, subject, task)
    entries = git.entries(commit)
    links = {path: entry.blob for path, entry in entries.items() if entry.mode == SUBMODULE}
    addresses = _submodule_addresses(git, commit) if links and ".gitmodules" in entries else {}
    for path, pinned in links.items():
        del entries[path]
        if path not in addresses:
            task.note(f"{path} is a submodule that .gitmodules does not list, so it stays empty")
            continue
        address = _resolve(url, addresses[path])
        if _is_local(address) and not _is_local(url):
            raise BuildError(
                subject, f"the submodule {path} points to a folder on this machine", found=address
            )
        inner = _with_submodules(git, address, pinned, f"{subject}: submodule {path}", task)
        entries |= {f"{path}/{name}": entry for name, entry in inner.items()}
    return entries


def _is_local(url: str) -> bool:
    return _is_path(url) or url.startswith("file:")


def _fetch(git: Git, url: str, commit: str, subject: str, task: Task) -> None:
    task.note(f"fetching {commit[:12]} from {url}")
    env = {name: value for name, value in os.environ.items() if not _REPOSITORY_VARIABLES.fullmatch(name)}
    fetch = ["git", "--git-dir", str(git.folder), "fetch", "--quiet", "--no-tags", "--no-auto-gc"]
    shallow = [*fetch, "--depth=1", "--", url, f"+{commit}:refs/pins/{commit}"]
    if task.stream(shallow, lambda _: None, env=env, interactive=True) != 0:
        # Servers that speak git's older protocols give only whole branches and tags.
        whole = [*fetch, "--", url, f"+refs/*:refs/all/{commit}/*"]
        task.run(subject, f"could not fetch {url}", whole, env=env, interactive=True)
    if not git.attempt("cat-file", "-e", f"{commit}^{{commit}}")[0]:
        raise BuildError(
            subject, f"{url} has no commit {commit}", remedy="push the commit, or correct the pin"
        )


def _submodule_addresses(git: Git, commit: str) -> dict[str, str]:
    records = git.records("config", "--blob", f"{commit}:.gitmodules", "--list")
    settings = dict(record.partition("\n")[::2] for record in records)
    names = (key.removesuffix(".path") for key in settings if key.endswith(".path"))
    return {settings[f"{name}.path"]: settings[f"{name}.url"] for name in names if f"{name}.url" in settings}


def _resolve(base: str, url: str) -> str:
    """A submodule's address may be relative to its parent's, which may be `host:path`."""
    if not url.startswith(("./", "../")):
        return url
    base = base.rstrip("/") + "/"
    while url.startswith(("./", "../")):
        step, _, url = url.partition("/")
        if step == "..":
            base = re.sub(r"[^/:]*/$", "", base)
    return base + url
