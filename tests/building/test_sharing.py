"""The timeline, the team's cache and remote workers, with real servers on loopback."""

import json
import os
import socket
import subprocess
import time
from contextlib import contextmanager

import pytest

from forkship.plan.resolve import resolve
from tests.binaries.makers import require_tool
from tests.commands import write


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as listener:
        return listener.getsockname()[1]


@contextmanager
def server(command, port, **options):
    with subprocess.Popen(command, stdout=subprocess.DEVNULL, **options) as process:
        try:
            while True:
                assert process.poll() is None
                with socket.socket() as probe:
                    if probe.connect_ex(("127.0.0.1", port)) == 0:
                        break
                time.sleep(0.05)
            yield
        finally:
            process.terminate()


def test_a_build_says_where_its_time_went_and_why_it_compiled(project):
    require_tool("ccache")
    project.scons("until=compile")
    project.append("upstream/cli.c", f"const char *unique = {json.dumps(str(project.root))};\n")
    output = project.scons("until=compile", "--debug=explain")
    assert "older than most recent input" in output
    assert "compiler cache: 0 of 1 hits (0%)" in output
    assert "time: " in output

    events = json.loads(project.read("build/timeline.json"))["traceEvents"]
    spans = {event["name"]: event for event in events if event["ph"] == "X"}
    stage, job = spans["linux-cpu compile"], spans["CMakeFiles/tiny-cli.dir/cli.c.o"]
    assert stage["ts"] <= job["ts"] < job["ts"] + job["dur"] <= stage["ts"] + stage["dur"]
    assert spans["source"]["args"] == {"why": "the folder changed"}
    assert not [name for name in spans if "tiny.c.o" in name]

    project.append("upstream/cli.c", "#error broken\n")
    project.scons("until=compile", status=1)
    assert json.loads(project.read("build/timeline.json"))["traceEvents"] != events


def test_a_second_machine_is_served_by_the_teams_cache_and_a_dead_one_changes_nothing(new_project, tmp_path):
    require_tool("ccache")
    port = free_port()
    env = {"FORKSHIP_REMOTE_CACHE": f"redis://default:hunter2@127.0.0.1:{port}|connect-timeout=9000"}
    first, second, third = (new_project(name, tmp_path / f"cache of {name}") for name in ("a", "b", "c"))
    redis = [require_tool("redis-server"), "--bind", "127.0.0.1", "--port", str(port), "--save", ""]
    with server([*redis, "--requirepass", "hunter2"], port, cwd=tmp_path):
        assert "0 of 3 hits" in first.scons(env=env)
        # The third uses __TIME__, which ccache does not look up.
        assert "2 of 3 hits (67%), 2 from the team's cache" in second.scons(env=env)
    output = third.scons(env=env)
    assert "FORKSHIP_REMOTE_CACHE failed" in output
    assert first.bundle.read_bytes() == second.bundle.read_bytes() == third.bundle.read_bytes()
    written = (file.read_bytes() for file in (third.root / "build").rglob("*") if file.is_file())
    assert not any(b"hunter2" in data for data in (output.encode(), *written))


def test_workers_take_the_compiles_and_dead_ones_change_nothing(pinned, tmp_path):
    require_tool("distcc")
    port, log = free_port(), tmp_path / "worker.log"
    env = {"FORKSHIP_DISTCC_HOSTS": f"127.0.0.1:{port}/3"}
    remote, local = pinned("remote"), pinned("local")
    worker = [require_tool("distccd"), "--daemon", "--no-detach", "--listen=127.0.0.1", f"--port={port}"]
    worker += ["--allow=127.0.0.1/32", "--log-stderr", "--log-level=info"]
    # Started by root, it would become a user who cannot read the toolchain.
    as_user = [require_tool("unshare"), "--user", "--map-user=1000"] if os.geteuid() == 0 else []
    remote.scons("until=toolchain")
    plan = resolve(remote.root)
    allowed = write(
        tmp_path / "allowed", f"{plan.toolchain_folder(plan.targets['linux-cpu'])}/bin/clang-22\n"
    )
    worker_env = os.environ | {"DISTCC_CMDLIST": str(allowed)}
    with log.open("w") as stream, server([*as_user, *worker], port, stderr=stream, env=worker_env):
        remote.scons("ccache=off", env=env)
    assert log.read_text().count("COMPILE_OK") == 3
    local.scons("ccache=off", env=env)
    assert remote.bundle.read_bytes() == local.bundle.read_bytes()


@pytest.mark.parametrize(
    ("name", "value", "message"),
    [
        ("FORKSHIP_REMOTE_CACHE", "cache.example:6379", "expected: a redis:, http: or file: URL"),
        ("FORKSHIP_DISTCC_HOSTS", "worker:port", "distcc cannot read it"),
    ],
)
def test_a_wrong_setting_is_named(project, name, value, message):
    require_tool("distcc")
    assert message in project.scons("until=compile", env={name: value}, status=2)
