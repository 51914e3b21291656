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

from forkship.plan.resolve import resolve

SCRIPTS = Path(sysconfig.get_path("scripts"))
ROOT = Path(__file__).parent.parent

Command = Sequence[str | Path]
Figures = dict[str, float]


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
    """Runs the commands in turn, so that noise falls on all alike. Gives median time and peak memory."""
    runs = [
        {name: _once(command, cwd, statuses) for name, command in commands.items()} for _ in range(rounds)
    ]
    figures = {}
    for name in commands:
        figures[f"{name}_seconds"] = round(statistics.median(run[name][0] for run in runs), 3)
        figures[f"{name}_peak_mb"] = round(max(run[name][1] for run in runs))
    return figures


def _once(command: Command, cwd: Path, statuses: Sequence[int]) -> tuple[float, float]:
    with tempfile.TemporaryFile() as output:
        started = time.perf_counter()
        with subprocess.Popen(command, cwd=cwd, stdout=output, stderr=output) as child:
            _, status, usage = os.wait4(child.pid, 0)
        seconds = time.perf_counter() - started
        output.seek(0)
        text = output.read()
    if os.waitstatus_to_exitcode(status) not in statuses or b"Traceback (most" in text:
        sys.exit(f"{command} failed:\n{text[-2000:].decode(errors='replace')}")
    return seconds, usage.ru_maxrss / 1024
