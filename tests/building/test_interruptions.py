import contextlib
import os
import pty
import signal
import subprocess
import time
from pathlib import Path

import pytest

from tests.commands import SCRIPTS

STAGES = [
    "source",
    "patch",
    "stage",
    "toolchain",
    "configure",
    "compile",
    "pack",
    "verify",
    "smoke",
    "bundle",
]


def wait_for(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def is_running(pid):
    try:
        return Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "Z"
    except OSError:
        return False


def hold_the_compile(project):
    """Makes Ninja wait in a command for as long as the returned file exists. Its pid goes beside it."""
    hold = project.write("hold", "")
    script = project.write(
        "hold.sh",
        f"echo $$ > {hold}.new; mv {hold}.new {hold}.pid\nwhile [ -e {hold} ]; do sleep 0.05; done\n",
    )
    project.append(
        "upstream/CMakeLists.txt", f"add_custom_command(TARGET tiny POST_BUILD COMMAND sh {script})\n"
    )
    return hold


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_a_signal_stops_the_compile_and_the_next_run_finishes(project, number):
    hold = hold_the_compile(project)
    with project.start() as scons:
        wait_for(hold.with_suffix(".pid").exists)
        scons.send_signal(number)
        output = scons.communicate(timeout=20)[0]
    if number != signal.SIGKILL:
        assert scons.returncode == 128 + number
        assert "interrupted" in output
        assert "error" not in output
    wait_for(lambda: not is_running(int(hold.with_suffix(".pid").read_text())))
    assert not project.bundle.exists()
    hold.unlink()
    project.scons()
    assert project.answer() == "answer 42"


def test_a_run_killed_at_any_stage_leaves_nothing_taken_for_finished(project):
    """Each killed run builds other inputs, which are then changed back. That fools saved signatures."""
    project.scons()
    expected = project.bundle.read_bytes()
    for stage in STAGES:
        project.replace("upstream/cli.c", "tiny_answer()", "tiny_answer() + 1")
        project.replace("forkship.yaml", "TINY_LOUD: OFF", "TINY_LOUD: NO")
        (project.root / "build/linux-cpu/conan/conan_toolchain.cmake").unlink()
        with project.start() as scons:
            assert any(f"{stage}] started" in line for line in scons.stdout)
            time.sleep(0.01)
            with contextlib.suppress(ProcessLookupError):
                os.killpg(scons.pid, signal.SIGKILL)
        project.replace("upstream/cli.c", "tiny_answer() + 1", "tiny_answer()")
        project.replace("forkship.yaml", "TINY_LOUD: NO", "TINY_LOUD: OFF")
        assert "by hand" not in project.scons()
        assert project.bundle.read_bytes() == expected, stage
        assert len(list(project.bundle.parent.iterdir())) == 3


def test_a_second_run_waits_for_the_first(project):
    hold = hold_the_compile(project)
    with project.start() as first:
        wait_for(hold.with_suffix(".pid").exists)
        with project.start("version=2") as second:
            assert any("waiting for another run" in line for line in second.stdout)
            hold.unlink()
            assert (first.wait(60), second.wait(60)) == (0, 0)
    assert project.answer() == "answer 42"
    assert (project.root / "artifacts/2/tiny-2-linux-cpu.tar.gz").exists()


def test_a_terminal_gets_progress_bars_and_its_cursor_back(project):
    hold = hold_the_compile(project)
    ours, theirs = pty.openpty()
    env = os.environ | project.env | {"CI": "", "TERM": "xterm", "COLUMNS": "120"}
    command = [SCRIPTS / "scons", "toolchain=host"]
    screen = b""
    with subprocess.Popen(command, cwd=project.root, env=env, stdout=theirs, stderr=theirs) as scons:
        os.close(theirs)
        while b"%" not in screen.partition(b"linux-cpu compile")[2]:
            screen += os.read(ours, 4096)
        scons.send_signal(signal.SIGINT)
        with contextlib.suppress(OSError):
            while chunk := os.read(ours, 4096):
                screen += chunk
    os.close(ours)
    hold.unlink()
    assert "━" in screen.decode()
    assert screen.rfind(b"\x1b[?25h") > screen.rfind(b"\x1b[?25l") > 0
