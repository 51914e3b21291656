"""Seeded property tests of the parsers: bad input ends in a ForkshipError, and good input survives."""

import contextlib
import difflib
import io
import tarfile
import zipfile
from pathlib import Path

import pytest
import yaml
from hypothesis import given, settings
from hypothesis import strategies as st

from forkship.archives import MAX_UNPACKED_BYTES, Budget, unpack
from forkship.errors import ForkshipError
from forkship.files import fresh_folder, walk
from forkship.plan.convert import convert
from forkship.plan.diffs import clean_diff, parse_diff
from forkship.plan.documents import read_document
from forkship.plan.resolve import resolve
from forkship.plan.schema import CMake
from tests.commands import write

FILES = ["forkship.yaml", "kernels/kernels.yaml", "kernels/steps.txt"]
FILES += ["patches/series", "patches/0001-boost.patch", "patches/0002-sources.yaml"]
TOKENS = [
    b"",
    b"\n",
    b": ",
    b"- ",
    b"{",
    b"[]",
    b"null",
    b"*a",
    b"&a ",
    b"<<: ",
    b"\0",
    b"\xff",
    b'"',
    b"\t",
    b"@@ -",
]
splices = st.lists(
    st.tuples(st.integers(0, 999), st.integers(0, 12), st.sampled_from(TOKENS) | st.binary(max_size=4)),
    min_size=1,
    max_size=3,
)
lines = st.lists(st.sampled_from(["a\n", "b\n", "\n", "-- x\n", "++ y\n", "@@ -1 +1 @@\n", " c\n", "d\r\n"]))


def spliced(data, changes):
    for position, length, new in changes:
        start = position * len(data) // 1000
        data = data[:start] + new + data[start + length :]
    return data


@settings(max_examples=200)
@given(name=st.sampled_from(FILES), changes=splices)
def test_a_damaged_project_file_gives_a_plan_or_an_error_that_names_a_file(project, name, changes):
    original = (project.root / name).read_bytes()
    project.write(name, spliced(original, changes))
    try:
        assert "linux-cpu" in resolve(project.root).targets
    except ForkshipError as error:
        assert any(part in str(error) for part in ("forkship.yaml", "kernels/", "patches/"))
    finally:
        project.write(name, original)


@given(value=st.from_regex(r"[0-9][0-9._e]{0,6}|ON|OFF|No|yes|true|0x1F|1:30|2027-01-02", fullmatch=True))
def test_plain_values_stay_as_typed(tmp_path, value):
    file = write(tmp_path / "file.yaml", f"\ufeffoptions:\r\n  X: {value}\r\n")
    assert convert(read_document(file), CMake).options == {"X": value}


@given(value=st.text(st.characters(exclude_categories=["Cs"], exclude_characters="\0")))
def test_any_text_survives(tmp_path, value):
    file = write(tmp_path / "file.yaml", yaml.safe_dump({"options": {"X": value}}))
    assert convert(read_document(file), CMake).options == {"X": value}


@pytest.mark.parametrize(
    "text",
    [
        "a: " + "[" * 100_000,
        "a: &a [*a]",
        "a0: &a0 [x]\n" + "".join(f"a{n + 1}: &a{n + 1} [{f'*a{n}, ' * 9}]\n" for n in range(12)),
    ],
    ids=["deep", "circular", "exponential"],
)
def test_yaml_past_the_limits_is_refused(tmp_path, text):
    with pytest.raises(ForkshipError, match=r"too deeply|nesting depth|expand too far"):
        read_document(write(tmp_path / "file.yaml", text))


@given(old=lines, new=lines)
def test_a_diff_is_read_as_it_was_made(old, new):
    text = "".join(difflib.unified_diff(old, [*new, "added\n"], "a/file", "b/file")).encode()
    assert clean_diff(b"\xef\xbb\xbf" + text.replace(b"\n", b"\r\n")) == clean_diff(text) == text
    (change,) = parse_diff(Path("patch"), text, None)
    assert sum(hunk.added - hunk.removed for hunk in change.hunks) == len(new) + 1 - len(old)
    for hunk in change.hunks:
        expected = old[hunk.start - 1 : hunk.start - 1 + len(hunk.old_lines)]
        assert [line.decode() + "\n" for line in hunk.old_lines] == expected


def sample_archive(kind):
    stream = io.BytesIO()
    if kind == "zip":
        with zipfile.ZipFile(stream, "w") as archive:
            archive.writestr(zipfile.ZipInfo("top/a"), b"a" * 600, zipfile.ZIP_DEFLATED)
            archive.writestr(zipfile.ZipInfo("top/b"), b"b" * 60)
    else:
        with tarfile.open(fileobj=stream, mode=f"w:{kind}") as archive:
            for name, data in (("top/a", b"a" * 600), ("top/b", b"b" * 60)):
                info = tarfile.TarInfo(name)
                info.size = len(data)
                archive.addfile(info, io.BytesIO(data))
    return stream.getvalue()


@settings(max_examples=400)
@given(kind=st.sampled_from(["zip", "", "gz", "xz", "bz2"]), changes=splices)
def test_a_damaged_archive_unpacks_inside_its_folder_or_is_refused(tmp_path, kind, changes):
    archive = write(fresh_folder(tmp_path / "case") / "archive", spliced(sample_archive(kind), changes))
    with contextlib.suppress(ForkshipError):
        unpack(archive, archive.with_name("out"), "archive")
    assert all(name.startswith(("case/out/", "case/archive")) for name in walk(tmp_path))


@given(kind=st.sampled_from(["zip", "", "gz", "xz", "bz2"]), kept=st.integers(0, 999))
def test_a_truncated_archive_never_passes_for_a_smaller_one(tmp_path, kind, kept):
    data = sample_archive(kind)
    archive = write(fresh_folder(tmp_path / "case") / "archive", data[: kept * min(len(data), 3000) // 1000])
    with pytest.raises(ForkshipError, match="not a whole"):
        unpack(archive, archive.with_name("out"), "archive")


def test_archives_past_the_limits_are_refused_before_they_are_written(tmp_path):
    info = tarfile.TarInfo("huge")
    info.size = MAX_UNPACKED_BYTES + 1
    with pytest.raises(ForkshipError, match="too large unpacked"):
        unpack(write(tmp_path / "huge.tar", info.tobuf() + bytes(1024)), tmp_path / "out", "huge.tar")
    assert walk(tmp_path / "out") == []
    with pytest.raises(ForkshipError, match="too many members"):
        unpack(
            write(tmp_path / "two.zip", sample_archive("zip")), tmp_path / "out", "two.zip", Budget(members=1)
        )
