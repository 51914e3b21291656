import shutil

import pytest

from tests.commands import commit_all, git, run, write

TWINS = "int first(void) {{\n    a();\n    b();\n    {first};\n    d();\n    e();\n    f();\n}}\n\n" + (
    "int second(void) {{\n    a();\n    b();\n    {second};\n    d();\n    e();\n    f();\n}}\n"
)
TWINS_PATCH = """\
--- a/twins.c
+++ b/twins.c
@@ -3,3 +3,3 @@ int first(void) {
     b();
-    c();
+    patched();
     d();
"""


def test_git_diffs_carry_renames_modes_binaries_and_crlf(project, tmp_path):
    project.write("upstream/dos.txt", "one\r\ntwo\r\n")
    fork = shutil.copytree(project.root / "upstream", tmp_path / "fork")
    commit_all(fork)
    (fork / "LICENSE").rename(fork / "COPYING ü")
    (fork / "cli.c").chmod(0o755)
    (fork / "unwanted.c").unlink()
    write(fork / "table.bin", bytes(range(256)))
    write(fork / "dos.txt", "one\r\n2\r\n")
    write(fork / "no-newline.txt", "end")
    commit_all(fork)
    write(fork / "dos.txt", "one\r\n2\r\nthree\r\n")
    commit_all(fork)
    shutil.rmtree(project.root / "kernels")
    shutil.rmtree(project.root / "patches")
    project.write("patches/series", "# two commits in one mailbox\nfork.patch  # all of it\n\n")
    git(fork, "format-patch", "-2", f"--output={project.root}/patches/fork.patch")
    commit_all(project.root)  # Inside an outer repository, plain `git apply` would skip every file.
    project.scons("until=stage")
    assert project.tree_hash() == git(fork, "rev-parse", "HEAD^{tree}")
    assert "change COPYING ü (from LICENSE)" in project.scons("plan")


def test_a_plain_diff_applies_with_its_strip_level(project):
    upstream = project.root / "upstream"
    write(upstream / "src/tiny.h.orig", project.read("upstream/src/tiny.h"))
    project.append("upstream/src/tiny.h", "int more(void);\n")
    project.write(
        "patches/plain.diff", run("diff", "-u", "src/tiny.h.orig", "src/tiny.h", cwd=upstream, status=1)
    )
    (upstream / "src/tiny.h.orig").replace(upstream / "src/tiny.h")
    project.append("patches/series", "plain.diff -p0\n")
    project.scons("until=stage")
    assert "more" in project.read("build/tree/src/tiny.h")


def test_a_miss_shows_the_closest_text_and_leaves_the_tree_alone(project):
    project.scons("until=stage")
    before = project.times("build/tree")
    project.replace("upstream/src/tiny.c", "answer = 40", "answer = 41")
    project.append("upstream/cli.c", "// would be rewritten\n")
    output = project.scons("until=stage", status=1)
    assert "patches/0001-boost.patch:6: the hunk for src/tiny.c:4 does not match" in output
    assert "6 |     int answer = 41;" in output
    assert project.times("build/tree") == before


def test_a_patch_that_is_already_in_the_source_is_an_error(project):
    project.add_patch("again.patch", project.read("patches/0001-boost.patch"))
    assert "patches/again.patch:6: the hunk for src/tiny.c:4 does not match" in project.scons(
        "until=patch", status=1
    )


@pytest.mark.parametrize(
    ("padding", "first", "second", "status", "message"),
    [
        ("", "c()", "c()", 0, "finished"),
        ("\n\n", "c()", "other()", 0, "moved by +2 lines"),
        ("\n\n", "c()", "c()", 1, "fits in several places"),
        ("", "other()", "c()", 1, "in another function"),
    ],
)
def test_a_hunk_never_lands_in_a_lookalike(project, padding, first, second, status, message):
    project.write("upstream/twins.c", padding + TWINS.format(first=first, second=second))
    project.add_patch("twins.patch", TWINS_PATCH)
    assert message in project.scons("until=stage", status=status)
    if status == 0:
        assert project.read("build/tree/twins.c") == padding + TWINS.format(first="patched()", second=second)


@pytest.mark.parametrize(
    ("name", "old", "new", "status", "message"),
    [
        ("0001-boost.patch", "src/tiny.c", "src/tinny.c", 1, "did you mean 'src/tiny.c'?"),
        (
            "0001-boost.patch",
            " }\n",
            " }\n+int dropped;\n",
            2,
            "0001-boost.patch:6: this hunk's lines do not add up",
        ),
        (
            "0001-boost.patch",
            "+    int boost(int);\n",
            "",
            2,
            "0001-boost.patch:6: this hunk's lines do not add up",
        ),
        ("0001-boost.patch", "+++ ", "", 2, "this patch changes no file"),
        ("series", "0001-boost", "0001-bost", 2, "did you mean '0001-boost.patch'?"),
        ("series", "0001-boost.patch\n", "", 2, "0001-boost.patch: this patch is not in the series"),
        (
            "series",
            "0002-sources.yaml",
            "0001-boost.patch",
            2,
            "series:2: '0001-boost.patch' is listed twice",
        ),
        ("series", "0001-boost", "# 0001-boost", 0, "finished"),
        ("0002-sources.yaml", "tiny SHARED", "tiny STATIC", 1, "| add_library(tiny SHARED ${sources})"),
        (
            "0002-sources.yaml",
            "add_library(tiny SHARED",
            "add_executable",
            1,
            "matches 2 times in CMakeLists.txt, not 1",
        ),
        ("0002-sources.yaml", "CMakeLists.txt", "CMakeList.txt", 1, "did you mean 'CMakeLists.txt'?"),
        (
            "0002-sources.yaml",
            "    text:",
            "    before: x\n    text:",
            2,
            "0002-sources.yaml:3: an edit needs exactly one",
        ),
        (
            "0002-sources.yaml",
            "    text:",
            "    regex: yes\n    text:",
            2,
            "0002-sources.yaml:4: not a valid regular",
        ),
    ],
)
def test_mistakes_in_the_series_are_named(project, name, old, new, status, message):
    project.replace(f"patches/{name}", old, new)
    assert message in project.scons("until=patch", status=status)


@pytest.mark.parametrize("line_end", [b"\n", b"\r\n"])
def test_anchored_edits_insert_lines_and_replace_text(project, line_end):
    project.write(
        "upstream/list.txt", b"caf\xe9\ncase A:\ncase B:\nCOUNT = 43\nlast".replace(b"\n", line_end)
    )
    project.add_patch(
        "list.yaml",
        r"""
edits:
  - {file: list.txt, before: "se A", text: "top"}
  - {file: list.txt, after: "^case", regex: true, count: 2, text: "  one\n  two\n"}
  - {file: list.txt, replace: 'COUNT = (\d+)', regex: true, text: 'END = \1'}
  - {file: list.txt, replace: "B:\n  one", text: 'B\1:'}
  - {file: list.txt, after: last, text: end}
""",
    )
    project.scons("until=stage")
    expected = b"caf\xe9\ntop\ncase A:\n  one\n  two\ncase B\\1:\n  two\nEND = 43\nlast\nend"
    assert (project.tree / "list.txt").read_bytes() == expected.replace(b"\n", line_end)


def test_forbidden_text_stops_the_build_unless_a_patch_removes_it(project):
    project.append("forkship.yaml", "forbid:\n  - {text: answer = 40, files: src/*, reason: it is retired}\n")
    output = project.scons("until=stage", status=1)
    assert "forbidden text: it is retired" in output
    assert "src/tiny.c:6: answer = 40" in output
    assert not project.tree.exists()
    project.add_patch("retire.yaml", "edits: [{file: src/tiny.c, replace: '40', text: '39'}]")
    project.scons("until=stage")
    project.replace("forkship.yaml", "src/*", "source/*")
    assert "no file matches 'source/*'" in project.scons("until=stage", status=1)


def test_a_locked_tree_hash_notices_any_change(project):
    project.scons("until=stage")
    project.append("forkship.yaml", f"tree_hash: {project.tree_hash()}\n")
    project.scons("until=stage")
    project.append("upstream/LICENSE", ".")
    assert "the tree has changed" in project.scons("until=stage", status=1)


def test_a_hunk_goes_where_its_old_line_number_says(project):
    """As after deleting an earlier hunk by hand, which leaves the new line number wrong."""
    project.write("upstream/twins.c", TWINS.format(first="c()", second="c()"))
    project.add_patch("twins.patch", TWINS_PATCH.replace("+3,3", "+12,3"))
    project.scons("until=stage")
    assert project.read("build/tree/twins.c") == TWINS.format(first="patched()", second="c()")


@pytest.mark.parametrize(
    ("padding", "first", "second", "status", "message"),
    [("", "other()", "c()", 1, "looks meant for line 3"), ("\n\n", "c()", "other()", 0, "moved by +2")],
)
def test_a_hunk_that_names_no_function_does_not_land_in_a_lookalike(
    project, padding, first, second, status, message
):
    project.write("upstream/twins.c", padding + TWINS.format(first=first, second=second))
    project.add_patch("twins.patch", TWINS_PATCH.replace(" int first(void) {", ""))
    assert message in project.scons("until=patch", status=status)


def test_a_hunk_without_context_is_refused(project):
    project.add_patch("bare.patch", "--- a/cli.c\n+++ b/cli.c\n@@ -2,0 +3 @@\n+int added;\n")
    assert "has no context after it" in project.scons("until=patch", status=1)


def test_unquoted_text_that_starts_with_a_hash_is_not_taken_for_nothing(project):
    project.replace(
        "patches/0002-sources.yaml", "text: include(kernels/sources.cmake)", 'text: #include "x.h"'
    )
    assert "0002-sources.yaml:5: 'text' has no value" in project.scons("plan", status=2)


def test_a_comment_excuses_only_the_patch_that_it_names(project):
    project.write("patches/1-boost.patch", project.read("patches/0001-boost.patch"))
    project.append("patches/series", "# 0001-boost.patch is upstream soon\n")
    assert "1-boost.patch: this patch is not in the series" in project.scons("plan", status=2)
