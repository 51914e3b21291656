import json
import sys
import tarfile

import pytest

from forkship.plan.resolve import resolve
from tests.commands import REPOSITORY, SCRIPTS, run


def built_bundle(target, *arguments):
    """Brings one of llama-kv's bundles up to date and returns its path, which depends on the git state."""
    plan = resolve(REPOSITORY)
    command = [SCRIPTS / "scons", f"target={target}", f"version={plan.version}", *arguments]
    run(*command, cwd=REPOSITORY, timeout=None)
    return plan.bundle(plan.targets[target])


def assert_all_ran(output):
    results = [json.loads(line) for line in output.splitlines() if line.startswith("{")]
    assert {result["result"] for result in results} == {"ran"}
    assert len({result["kernel"] for result in results}) == 9


@pytest.fixture(scope="session")
def plan():
    return resolve(REPOSITORY)


@pytest.fixture(scope="session")
def bundle(tmp_path_factory):
    """The real linux-cpu bundle, unpacked outside the checkout."""
    folder = tmp_path_factory.mktemp("unpacked")
    with tarfile.open(built_bundle("linux-cpu")) as archive:
        archive.extractall(folder, filter="tar")
    return next(folder.iterdir())


@pytest.fixture(scope="session")
def model(bundle, tmp_path_factory):
    file = tmp_path_factory.mktemp("model") / "tiny.gguf"
    run(sys.executable, bundle / "share/smoke/make_model.py", file)
    return file


@pytest.fixture(scope="session")
def tree(plan):
    run(SCRIPTS / "scons", "until=stage", cwd=REPOSITORY)
    return plan.tree
