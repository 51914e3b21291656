import random

import pytest

from forkship import posix
from forkship.bundle.pack import pack
from tests.commands import run, write


@pytest.mark.parametrize("size", [0, 1 << 20, (1 << 20) - 10240, (5 << 20) + 1])
def test_a_packed_archive_is_plain_gzip_and_the_same_on_any_number_of_cores(tmp_path, monkeypatch, size):
    phrase = random.Random(size).randbytes(20_000)  # repeats across the blocks that are deflated apart
    content = (phrase * (size // len(phrase) + 1))[:size]
    write(tmp_path / "folder/file", content)
    for cores in (1, 7):
        monkeypatch.setattr(posix, "cores", lambda cores=cores: cores)
        pack(tmp_path / "folder", "", tmp_path / f"{cores}.tar.gz")
    packed = (tmp_path / "1.tar.gz").read_bytes()
    assert packed == (tmp_path / "7.tar.gz").read_bytes()
    assert len(packed) < len(phrase) + size // 100 + 200
    run("tar", "-xzf", "1.tar.gz", cwd=tmp_path)
    assert (tmp_path / "file").read_bytes() == content
