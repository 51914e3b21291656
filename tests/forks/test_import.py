import shutil
from pathlib import Path

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from forkship.git import FILE, LINK, PROGRAM, Entry, Git
from forkship.patching.commits import diff_text
from forkship.plan.headers import Header, preamble, read_header
from forkship.plan.series import make_diff
from forkship.tree.diffs import apply_diff
from tests.building.test_sources import packed
from tests.commands import commit_all, git, write
from tests.forks.conftest import LIST, change, commit, contents

AWKWARD_MESSAGE = (
    "[ggml] Größe\n\n--- a/x\n+++ b/x\n@@ -1 +1 @@\ndiff --git a/x b/x\n\nUpstream-Status: Pending"
)


def tree_of(repository):
    return git(repository, "rev-parse", "HEAD^{tree}")


def test_the_series_gives_the_forks_tree(desk):
    base = commit(desk.upstream, "more", {"dos.txt": "one\r\ntwo\r\n", ".gitattributes": "*.txt -diff\n"})
    fork = desk.clone()
    commit(desk.upstream, "after the fork", {"later.txt": "later"})
    (fork / "LICENSE").rename(fork / "COPYING ü")
    (fork / "cli.c").chmod(0o755)
    commit(fork, "Rename, and set a mode")
    commit(fork, "Change nothing")
    commit(fork, AWKWARD_MESSAGE, {"table.bin": bytes(range(256)), "dos.txt": "one\r\n2\r\n", "empty": ""})
    (fork / "unwanted.c").unlink()
    (fork / "unwanted.c").symlink_to("cli.c")
    git(fork, "add", "--all")
    git(fork, "commit", "--quiet", "--message", "Link", "--author", "Zoë <zoe@example.invalid>")
    desk.init()
    assert tree_of(fork) in desk.patch("import", "../fork")
    assert desk.series() == ["0001-rename-and-set-a-mode.patch", "0002-ggml-grosse.patch", "0003-link.patch"]
    assert (
        (desk.patches / "0003-link.patch").read_text("utf-8").startswith("From: Zoë <zoe@example.invalid>\n")
    )
    assert f"commit: {base}" in desk.project_file()
    assert desk.built_tree() == tree_of(fork)
    assert "is not empty" in desk.patch("import", "../fork", status=2)
    before = contents(desk.root)
    desk.patch("edit")
    assert git(desk.work, "log", "--format=%an: %s", "-2") == "Zoë: Link\ntest: [ggml] Größe"
    desk.patch("export")
    assert contents(desk.root) == before


def test_a_fork_that_merged_upstream_keeps_its_resolutions_and_submodules(desk):
    fork = desk.clone()
    commit(fork, "Ours", {"list.txt": LIST.replace("line 10", "ours 10")})
    commit(fork, "Apart", {"apart.txt": "apart"})
    merged = commit(desk.upstream, "Theirs", {"list.txt": LIST.replace("line 10", "theirs 10")})
    git(fork, "pull", "--quiet", "--no-rebase", "--no-commit", "--strategy=ours")
    commit(fork, "Merge", {"list.txt": LIST.replace("line 10", "both 10")})
    write(desk.folder / "inner/inner.txt", "inner")
    commit_all(desk.folder / "inner")
    git(fork, "submodule", "add", "../inner", "third")
    commit(fork, "Add a submodule")
    desk.init("upstream", "--ref", desk.first)
    assert "(Ours) does not apply by itself" in desk.patch("import", fork.as_uri(), "--base", merged[:10])
    assert desk.series() == ["0001-apart.patch", "0002-add-a-submodule.patch", "0003-complete-the-fork.patch"]
    desk.built_tree()
    assert "both 10" in (desk.root / "build/tree/list.txt").read_text()
    assert (desk.root / "build/tree/third/inner.txt").read_text() == "inner"


def test_an_archive_source_finds_the_base_by_its_files_or_is_told(desk):
    fork = desk.clone()
    commit(fork, "Ours", {"ours.txt": "ours"})
    desk.init(packed(desk.upstream)[0])
    desk.patch("import", fork)
    assert desk.series() == ["0001-ours.patch"]
    shutil.rmtree(desk.root)
    (desk.upstream / "unwanted.c").unlink()
    desk.init(packed(desk.upstream)[0])
    assert "--base" in desk.patch("import", fork, status=2)
    desk.patch("import", fork, "--base", "HEAD~1")
    assert desk.series() == ["0001-match-the-forks-base.patch", "0002-ours.patch"]
    assert desk.built_tree() == tree_of(fork)


@pytest.mark.parametrize("imported", [False, True])
def test_a_format_patch_folder_works_as_it_is(desk, imported):
    fork = desk.clone()
    subject = "Größer " + "and larger " * 9 + "still"
    for number, message in ((10, subject), (20, "Second")):
        change(fork / "list.txt", f"line {number}", "ours")
        commit(fork, message)
    folder = desk.folder / "mails" if imported else desk.patches
    git(fork, "format-patch", "--cover-letter", "-2", "-o", folder)
    desk.init()
    if imported:
        desk.patch("import", "../mails")
    assert desk.built_tree() == tree_of(fork)
    assert f".patch: {subject}\n" in desk.scons("plan")


def test_a_quilt_folder_is_added_with_its_strip_levels(desk):
    hunk = "@@ -1,2 +1,2 @@\n-line 1\n+first\n line 2\n"
    write(
        desk.folder / "quilt/fix/first",
        f"Index: list.txt\n{'=' * 67}\n--- list.txt.orig\n+++ list.txt\n{hunk}",
    )
    write(desk.folder / "quilt/new.diff", "--- /dev/null\n+++ tiny/new.txt\n@@ -0,0 +1 @@\n+new\n")
    write(desk.folder / "quilt/series", "fix/first -R\nnew.diff\n")
    desk.init()
    assert "series:1: unknown option -R" in desk.patch("import", "../quilt", status=2)
    change(desk.folder / "quilt/series", "-R", "-p0")
    desk.patch("import", "../quilt")
    assert desk.series() == ["fix/first -p0", "new.diff"]
    desk.patch("edit")
    assert (desk.work / "list.txt").read_text().startswith("first\n")
    assert "exists already" in desk.patch("import", "../quilt", status=2)


NAMES = st.sampled_from(["a", "a b", "d/a", "d", "ü", 'q"\\', "t\tn\n", "x b/y", "-r", "d/ b/c"])
LINES = st.sampled_from(
    [b"x\n", b"y\r\n", b"\n", b"-- \n", b"++ b/a\n", b"f() {\n", b"\0", b"\xe9", b"\\ z\n"]
)
TREES = st.dictionaries(NAMES, st.tuples(st.sampled_from([FILE, PROGRAM, LINK]), st.lists(LINES, max_size=9)))


@pytest.fixture(scope="module")
def store(tmp_path_factory):
    store = Git(tmp_path_factory.mktemp("store"))
    store.create()
    return store


@settings(max_examples=50)
@given(TREES, TREES)
def test_the_diff_of_any_two_trees_gives_the_second(store, old, new):
    def stored(files):
        plain = {
            path: file for path, file in files.items() if not any(o.startswith(f"{path}/") for o in files)
        }
        return store.write_tree(
            {path: Entry(mode, *store.store_each([b"".join(lines)])) for path, (mode, lines) in plain.items()}
        )

    before, after = stored(old), stored(new)
    if before != after:
        diff = make_diff("x.patch", store.folder, diff_text(store, before, after))
        assert apply_diff(store, before, diff, pytest.fail) == after


BODY_LINES = st.sampled_from(
    ["", "text", "Key: value", "---", "--- a", "+++ b", "diff --git a b", "Subject: x", " é"]
)


@given(
    st.sampled_from(["Fix", "ggml: fix", "[cuda] Größe"]),
    st.lists(BODY_LINES),
    st.sampled_from(["", "A <a@b>"]),
)
def test_a_message_survives_being_a_patchs_header(subject, body, author):
    header = Header("\n".join([subject, "", *body]).strip(), author)
    diff = make_diff("x.patch", Path("x.patch"), header.text() + b"--- a/x\n+++ b/x\n@@ -1 +1 @@\n-a\n+b\n")
    read = read_header(preamble(diff.data, diff.changes))
    assert (read.message.split(), read.author, len(diff.changes)) == (header.message.split(), author, 1)
