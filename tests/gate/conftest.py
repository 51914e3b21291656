import json

import pytest

from tests.commands import forkship, write


@pytest.fixture
def gate(tmp_path):
    """Checks a pair: `make(folder, broken)` fills a folder, and may return the path to verify instead.

    The broken one must be refused by `check` alone, naming `reason`. Its sound twin must pass.
    """

    def check_pair(make, target, check, reason, *, policy=None, contract=None, kernels=None):
        project = tmp_path / "project"
        settings = {"name": "test", "version": 1, "source": {"folder": "."}, "contract": contract or {}}
        write(project / "forkship.yaml", json.dumps(settings))
        write(project / "kernels/kernels.yaml", json.dumps({"kernels": kernels or {}}))
        write(project / "recipes/tested.yaml", json.dumps({"extends": target, "policy": policy or {}}))
        options = ["--target", "tested", "--json", *([] if contract or kernels else ["--no-contract"])]

        def findings(broken):
            folder = tmp_path / ("broken" if broken else "sound") / "bundle"
            folder.mkdir(parents=True)
            path = make(folder, broken) or folder
            return json.loads(forkship("verify", path, *options, cwd=project, status=int(broken)))["findings"]

        assert findings(broken=False) == []
        found = findings(broken=True)
        assert {finding["check"] for finding in found} == set(check.split()), found
        assert reason in json.dumps(found, ensure_ascii=False)
        assert all(value for finding in found for value in finding.values())

    return check_pair
