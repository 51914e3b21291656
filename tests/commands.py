"""Runs the installed commands as a user would."""

import os
import subprocess
import sysconfig
from pathlib import Path

SCRIPTS = Path(sysconfig.get_path("scripts"))
REPOSITORY = Path(__file__).parent.parent


def run(*command, cwd=None, env=None, status=0, timeout=600):
    """Returns all that it printed."""
    result = subprocess.run(
        list(map(str, command)),
        cwd=cwd,
        env=os.environ | (env or {}),
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        encoding="utf-8",
        errors="replace",
        timeout=timeout,
    )
    assert result.returncode == status, result.stdout
    assert "Traceback (most recent call last)" not in result.stdout, result.stdout
    return result.stdout


def forkship(*arguments, **options):
    return run(SCRIPTS / "forkship", *arguments, **options)


def git(folder, *arguments):
    identity = ["-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    options = [*identity, "-c", "protocol.file.allow=always", "-c", "init.defaultBranch=main"]
    return run("git", *options, *arguments, cwd=folder, env={"GIT_CONFIG_GLOBAL": os.devnull}).strip()


def commit_all(folder):
    git(folder, "init", "--quiet")
    git(folder, "add", "--all")
    git(folder, "commit", "--quiet", "--allow-empty", "--message", "commit")
    return git(folder, "rev-parse", "HEAD")


def write(path, content):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    return path
