import json

import pytest


def test_a_new_kernel_file_needs_no_patch_change(project):
    project.write("kernels/cpu/more.c", "int more(void) { return __LINE__; }\n")
    project.replace("kernels/kernels.yaml", "[boost.c]\ntables", "[boost.c, cpu/more.c]\ntables")
    project.replace("upstream/cli.c", "int main", "int more(void);\nint main")
    project.replace("upstream/cli.c", "tiny_answer()", "more()")
    project.scons()
    assert project.read("build/tree/kernels/more.c").startswith("// Generated from kernels/cpu/more.c.")
    assert project.answer() == "answer 1"


def test_every_bad_source_is_listed_before_anything_is_written(project):
    project.write("kernels/blank.c", " \n")
    project.replace("kernels/kernels.yaml", "[boost.c]\ntables", "[boots.c, blank.c]\ntables")
    output = project.scons(status=2)
    assert "kernels.yaml:2: kernels/boots.c is missing. did you mean 'boost.c'?" in output
    assert "kernels.yaml:2: kernels/blank.c is empty" in output
    assert not (project.root / "build").exists()


def test_float_tables_keep_their_digits(project):
    project.replace("kernels/kernels.yaml", "int32_t, length: 2", "float, length: 4")
    project.write("kernels/steps.txt", "1 -0.10,\n\n4.996003611e-16 .5  # comment")
    project.scons("until=stage")
    assert "steps[4] = {\n    1.0f, -0.10f, 4.996003611e-16f, .5f,\n};" in project.read(
        "build/tree/kernels/steps.h"
    )


@pytest.mark.parametrize(
    ("name", "old", "new", "status", "message"),
    [
        ("steps.txt", "-1", "-1 7", 2, "steps.txt has the wrong number of values"),
        ("steps.txt", "-1", "1.5", 2, "steps.txt:2: wrong table value"),
        ("steps.txt", "-1", "2147483648", 2, "steps.txt:2: wrong table value"),
        ("kernels.yaml", "kernels/*.c", "kernel/*.c", 2, "kernels.yaml:9: no staged file matches"),
        ("kernels.yaml", "{path}", "{pth}", 2, "did you mean '{path}'?"),
        ("kernels.yaml", "kernels/steps.h:", "kernels/boost.c:", 2, "kernels/boost.c is also staged"),
        ("kernels.yaml", "kernels/steps.h:", "src/tiny.h:", 1, "the source already has src/tiny.h"),
        ("kernels.yaml", "kernels/steps.h:", "../steps.h:", 2, "kernels.yaml:4: wrong value"),
        ("kernels.yaml", "kernels/steps.h:", ".git/config:", 1, "cannot be a path in the source tree"),
        ("kernels.yaml", "kernels/steps.h:", "cli.c/steps.h:", 1, "cannot be a path in the source tree"),
        ("kernels.yaml", "    cpu:", "    gpu:", 2, "did you mean 'cpu'?"),
        ("kernels.yaml", "[boost]}", "[]}", 2, "the kernel 'boost' needs entry points"),
    ],
)
def test_mistakes_are_named(project, name, old, new, status, message):
    project.replace(f"kernels/{name}", old, new)
    assert message in project.scons("until=stage", status=status)
    assert not project.tree.exists()


def test_a_misnamed_kernel_list_does_not_drop_the_kernels(project):
    (project.root / "kernels/kernels.yaml").rename(project.root / "kernels/kernels.yml")
    assert "kernels.yml" in project.scons(status=2)


def test_a_hook_that_is_left_out_fails_by_name(project):
    project.append("kernels/kernels.yaml", "hooks: [0001-boost.patch]\n")
    project.scons("plan")
    project.replace("patches/series", "0001", "# 0001")
    assert "the kernels need the patch 0001-boost.patch" in project.scons(status=2)


def report(project, *results):
    project.replace("kernels/kernels.yaml", "    cpu:\n", "    cpu:\n      ops: [ADD, MUL]\n")
    lines = (dict(zip(("device", "op", "result"), result.split("/"), strict=True)) for result in results)
    lines = [
        json.dumps(line | ({"kernel": "boost", "backend": "cpu"} if line["op"] else {})) for line in lines
    ]
    project.write("report.txt", "a line of log\n" + "\n".join(lines))
    project.append("forkship.yaml", "  kernels: {run: [cat, '{bundle}/report.txt'], reports_kernels: yes}\n")
    project.append(
        "forkship.yaml", "  variants: {run: [echo, 'cpu-{variant}'], expect: cpu-x64 cpu-haswell}\n"
    )
    project.append("forkship.yaml", "files: {report.txt: report.txt}\n")


def test_a_kernel_has_run_where_all_of_its_ops_matched(project):
    report(project, "one/ADD/ran", "one/MUL/ran", "two//not loaded")
    project.scons()
    evidence = json.loads(project.bundle.with_name(f"{project.bundle.name}.evidence.json").read_text())
    assert evidence["kernels"] == [{"name": "boost", "backend": "cpu", "level": "ran", "ran_on": ["one"]}]
    assert evidence["not_loaded"] == ["two"]


@pytest.mark.parametrize(
    ("results", "message"),
    [
        (["one/ADD/ran"], "boost: the required kernel did not run on one"),
        (["one/ADD/ran", "one/MUL/ran", "one/MUL/declined"], "boost: the required kernel did not run on one"),
        (["one/ADD/ran", "one/MUL/wrong"], "boost: MUL on one"),
        (["one/ADD/fine"], "a result that cannot be read"),
        ([], "reported no kernel"),
    ],
)
def test_a_kernel_that_did_not_run_stops_the_bundle(project, results, message):
    report(project, *results)
    assert message in project.scons(status=1)
    assert not project.bundle.exists()
