import hashlib
import io
import os
import shutil
import tarfile
from pathlib import Path

import pytest

from tests.building.server import serving
from tests.commands import commit_all, git, write

BACKEND = """
import pathlib
pathlib.Path({mark!r}).touch()
def prepare_metadata_for_build_wheel(folder, config_settings=None):
    info = pathlib.Path(folder, "tiny-1.0.dist-info")
    info.mkdir()
    (info / "METADATA").write_text("Metadata-Version: 2.1\\nName: tiny\\nVersion: 1.0\\n")
    return info.name
"""


@pytest.fixture
def project(new_project, tmp_path):
    return new_project("project", tmp_path / 'a "cache"')


def packed(folder, kind="gztar"):
    archive = Path(shutil.make_archive(f"{folder}-packed", kind, folder.parent, folder.name))
    return archive, hashlib.sha256(archive.read_bytes()).hexdigest()


def test_every_kind_of_source_gives_the_same_tree(new_project):
    def prepared(name):
        project = new_project(name)
        project.write("upstream/tools/run.sh", "#!/bin/sh\r\n").chmod(0o755)
        project.write("upstream/.gitattributes", "*.c eol=crlf\n")
        project.write("upstream/na me/ü.txt", "text")
        return project, project.root / "upstream"

    hashes = set()
    for kind in ("folder", "git", "gztar", "xztar", "zip"):
        project, upstream = prepared(kind)
        if kind == "git":
            project.use_source(git="upstream", commit=commit_all(upstream))
        elif kind != "folder":
            archive, sha256 = packed(upstream, kind)
            project.use_source(archive=archive.as_uri() if kind == "zip" else archive.name, sha256=sha256)
        project.scons("until=stage")
        assert os.access(project.tree / "tools/run.sh", os.X_OK)
        assert (project.tree / "tools/run.sh").read_bytes() == b"#!/bin/sh\r\n"
        assert b"\r" not in (project.tree / "cli.c").read_bytes()
        hashes.add(project.tree_hash())
    assert len(hashes) == 1


@pytest.mark.parametrize("protocol", ["2", "0"])
def test_git_takes_the_pinned_commit_with_submodules_and_then_works_offline(project, tmp_path, protocol):
    upstream = project.root / "upstream"
    for name in ("inner", "outer"):
        write(project.root / name / f"{name}.txt", "pinned")
        commit_all(project.root / name)
    git(project.root / "outer", "submodule", "add", "../inner", "deep")
    commit_all(project.root / "outer")
    commit_all(upstream)
    git(upstream, "submodule", "add", "../outer", "third party/outer")
    project.use_source(git=upstream.as_uri(), commit=commit_all(upstream))
    for name in ("upstream", "inner", "outer"):
        write(project.root / name / f"{name}.txt", "later")
        commit_all(project.root / name)

    config = write(tmp_path / "gitconfig", f"[core]\nautocrlf = true\n[protocol]\nversion = {protocol}\n")
    project.scons("until=stage", env={"GIT_CONFIG_GLOBAL": str(config)})
    for name in ("upstream", "inner", "outer", "build"):
        shutil.rmtree(project.root / name)
    project.scons("until=stage")
    assert (project.tree / "third party/outer/deep/inner.txt").read_text() == "pinned"
    assert not (project.tree / "upstream.txt").exists()


def test_a_commit_that_the_repository_lacks_is_named(project):
    commit_all(project.root / "upstream")
    project.use_source(git="upstream", commit="1" * 40)
    assert f"has no commit {'1' * 40}" in project.scons("until=source", status=1)


def test_an_archive_is_downloaded_once_and_again_if_the_cache_is_lost(project):
    archive, sha256 = packed(project.root / "upstream")
    with serving({"/tiny.tar.gz": archive.read_bytes()}, {"Content-Encoding": "gzip"}) as server:
        project.use_source(archive=f"{server.url}/tiny.tar.gz", sha256=sha256.upper())
        project.scons("until=stage")
        shutil.rmtree(project.env["FORKSHIP_CACHE"])
        project.scons("until=stage")
    shutil.rmtree(project.root / "build")
    project.scons("until=stage")
    assert server.requests == ["/tiny.tar.gz"] * 2
    assert (project.tree / "cli.c").exists()


@pytest.mark.parametrize(
    ("path", "headers", "message"),
    [
        ("/tiny.tar.gz", {}, f"found: {hashlib.sha256(b'other').hexdigest()}"),
        ("/tiny.tar.gz", {"Content-Length": 999}, "could not download"),
        ("/absent.tar.gz", {}, "404"),
    ],
)
def test_a_bad_download_is_not_cached(project, path, headers, message):
    with serving({"/tiny.tar.gz": b"other"}, headers) as server:
        project.use_source(archive=server.url + path, sha256="a" * 64)
        assert message in project.scons("until=source", status=1)
    assert not [entry for entry in Path(project.env["FORKSHIP_CACHE"], "sources").iterdir() if entry.is_dir()]


def test_a_pypi_source_is_checked_before_any_of_it_runs(project, tmp_path):
    sdist, ran = tmp_path / "tiny-1.0", tmp_path / "ran"
    shutil.copytree(project.root / "upstream", sdist / "vendor/tiny")
    write(sdist / "vendor/tiny/.git", "gitdir: ../../.git/modules/tiny\n")
    write(sdist / "backend.py", BACKEND.format(mark=str(ran)))
    write(
        sdist / "pyproject.toml", '[build-system]\nrequires=[]\nbuild-backend="backend"\nbackend-path=["."]\n'
    )
    archive, sha256 = packed(sdist)
    files = {
        "/tiny/": b'<a href="/tiny-1.0.tar.gz">tiny-1.0.tar.gz</a>',
        "/tiny-1.0.tar.gz": archive.read_bytes(),
    }
    with serving(files) as server:
        env = {"PIP_INDEX_URL": server.url, "PIP_CONFIG_FILE": os.devnull, "PIP_EXTRA_INDEX_URL": ""}
        env["PIP_DISABLE_PIP_VERSION_CHECK"] = "1"
        project.use_source(pypi="tiny==1.0", sha256="a" * 64, subfolder="vendor/tinny")
        assert sha256 in project.scons("until=stage", env=env, status=1)
        assert not ran.exists()
        project.replace("forkship.yaml", "a" * 64, sha256)
        assert "did you mean 'vendor/tiny'?" in project.scons("until=stage", env=env, status=2)
    project.replace("forkship.yaml", "tinny", "tiny")
    project.scons("until=stage", env=env)
    assert {path.name for path in project.tree.iterdir()} >= {"cli.c", "kernels"}
    assert not (project.tree / ".git").exists()


@pytest.mark.parametrize(
    "members",
    [
        [("top/../../escaped", tarfile.REGTYPE, "")],
        [("{outside}/escaped", tarfile.REGTYPE, "")],
        [("top/link", tarfile.SYMTYPE, "{outside}"), ("top/link/escaped", tarfile.REGTYPE, "")],
        [("top/escaped", tarfile.LNKTYPE, "../../outside/secret")],
        [("top/escaped", tarfile.FIFOTYPE, "")],
    ],
)
def test_an_archive_cannot_write_outside_its_folder(project, tmp_path, members):
    outside = write(tmp_path / "outside/secret", "secret").parent
    with tarfile.open(project.root / "source.tar", "w") as archive:
        for name, kind, target in members:
            info = tarfile.TarInfo(name.format(outside=outside))
            info.type, info.linkname = kind, target.format(outside=outside)
            archive.addfile(info, io.BytesIO())
    project.use_source(
        archive="source.tar", sha256=hashlib.sha256((project.root / "source.tar").read_bytes()).hexdigest()
    )
    assert "source.tar: member" in project.scons("until=stage", status=2)
    assert not list(tmp_path.rglob("escaped"))


def test_a_local_checkout_gives_what_git_would_track(project):
    upstream = project.root / "upstream"
    write(upstream / ".gitignore", "/out\n")
    write(upstream / "nested/file.txt", "in a repository of its own")
    commit_all(upstream / "nested")
    commit_all(upstream)
    write(upstream / "out/model.bin", "ignored")
    write(upstream / "new.txt", "not yet committed")
    (upstream / "link").symlink_to("src")
    (upstream / "unwanted.c").unlink()
    project.scons("until=stage")
    names = {path.name for path in project.tree.iterdir()}
    assert names >= {"new.txt", "nested", "link"}
    assert not names & {"out", "unwanted.c", ".git"}
    assert [path.name for path in (project.tree / "nested").iterdir()] == ["file.txt"]
    (upstream / "new.txt").unlink()
    project.scons("until=stage")
    assert not (project.tree / "new.txt").exists()


def test_a_project_inside_its_source_does_not_take_in_its_own_output(project):
    shutil.copytree(project.root / "upstream", project.root, dirs_exist_ok=True)
    project.replace("kernels/kernels.yaml", "  kernels: [boost.c]", "  kernels/staged: [boost.c]")
    project.use_source(folder=".")
    project.scons("until=stage")
    assert "up to date" in project.scons("until=stage")
    assert not (project.tree / "build").exists()
