"""Times whole commands, start-up included."""

import os
import shutil
import statistics
import subprocess
import sys
import sysconfig
import tempfile
import time
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from forkship.plan.resolve import resolve

SCRIPTS = Path(sysconfig.get_path("scripts"))
ROOT = Path(__file__).parent.parent

Command = Sequence[str | Path]
Figures = dict[str, float]


class Run(NamedTuple):
    seconds: float
    peak_mb: float  # of its largest process


def built_bundle() -> Path:
    subprocess.run([SCRIPTS / "scons", "target=linux-cpu"], cwd=ROOT, stdout=sys.stderr, check=True)
    plan = resolve(ROOT)
    return plan.bundle(plan.targets["linux-cpu"])


def unpacked_bundle(scratch: Path) -> Path:
    shutil.unpack_archive(built_bundle(), scratch / "unpacked", filter="tar")
    return next((scratch / "unpacked").iterdir())


def measure(
    commands: dict[str, Command], *, rounds: int = 5, cwd: Path = ROOT, statuses: Sequence[int] = (0,)
) -> Figures:
    """Runs the commands in turn, so that noise falls on all alike."""
    return in_turn(
        [{name: timed(command, cwd, statuses) for name, command in commands.items()} for _ in range(rounds)]
    )


def in_turn(rounds: list[dict[str, Run]]) -> Figures:
    """Median time and peak memory."""
    figures = {}
    for name in rounds[0]:
        figures[f"{name}_seconds"] = round(statistics.median(runs[name].seconds for runs in rounds), 3)
        figures[f"{name}_peak_mb"] = round(max(runs[name].peak_mb for runs in rounds))
    return figures


def timed(
    command: Command, cwd: Path, statuses: Sequence[int] = (0,), env: dict[str, str] | None = None
) -> Run:
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        with subprocess.Popen(command, cwd=cwd, env=env, stdout=output, stderr=output) as child:
            _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        output.seek(0)
        text = output.read()
    if os.waitstatus_to_exitcode(status) not in statuses or b"Traceback (most" in text:
        sys.exit(f"{command} failed:\n{text[-2000:].decode(errors='replace')}")
    return Run(seconds, usage.ru_maxrss / 1024)
