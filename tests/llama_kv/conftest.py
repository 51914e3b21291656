import sys
import tarfile

import pytest

from forkship.plan.resolve import resolve
from tests.commands import REPOSITORY, SCRIPTS, run


@pytest.fixture(scope="session")
def plan():
    return resolve(REPOSITORY)


@pytest.fixture(scope="session")
def bundle(plan, tmp_path_factory):
    """The real linux-cpu bundle, brought up to date and unpacked outside the checkout."""
    run(SCRIPTS / "scons", "target=linux-cpu", cwd=REPOSITORY, timeout=None)
    folder = tmp_path_factory.mktemp("unpacked")
    with tarfile.open(plan.bundle(plan.targets["linux-cpu"])) as archive:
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
