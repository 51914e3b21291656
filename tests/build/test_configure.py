import pytest

from tests.build.server import serving


@pytest.mark.parametrize(
    ("line", "message"),
    [
        (
            "TINY_LUOD: OFF",
            "forkship.yaml:8: the tree declares no option TINY_LUOD. did you mean 'TINY_LOUD'?",
        ),
        ("TINY_LOUD: OF", "forkship.yaml:8: TINY_LOUD must be ON or OFF, not 'OF'"),
        (
            "CMAKE_C_FLAG: -O1",
            "forkship.yaml:8: the tree declares no option CMAKE_C_FLAG. did you mean 'CMAKE_C_FLAGS'?",
        ),
        (
            "TINY_LOUD: OFF\n  variables: {sourcez: 1}",
            "forkship.yaml:9: no CMake file of the tree mentions sourcez",
        ),
    ],
)
def test_an_option_without_effect_is_an_error_every_time(project, line, message):
    project.replace("forkship.yaml", "TINY_LOUD: OFF", line)
    assert message in project.scons(status=2)
    assert message in project.scons(status=2)


def test_an_option_that_the_tree_overrides_is_an_error(project):
    project.append("upstream/CMakeLists.txt", 'set(TINY_LOUD ON CACHE BOOL "" FORCE)\n')
    assert "the tree forces TINY_LOUD to ON" in project.scons(status=2)


def test_an_unknown_cmake_target_names_the_nearest(project):
    project.replace("forkship.yaml", "[tiny-cli]", "[tiny-cly]")
    output = project.scons(status=2)
    assert "forkship.yaml:6: the tree has no CMake target 'tiny-cly'" in output
    assert "did you mean 'tiny-cli'?" in output


def test_a_target_without_an_install_rule_is_an_error(project):
    project.replace("upstream/CMakeLists.txt", "tiny tiny-cli tiny-unwanted", "tiny tiny-unwanted")
    assert "'tiny-cli' is never installed" in project.scons(status=1)


def test_a_compile_error_shows_the_kernels_own_file_and_line_and_the_log(project):
    project.replace("kernels/boost.c", "steps[1]", "stairs[1]")
    output = project.scons(status=1)
    assert "kernels/boost.c:6:" in output
    assert "stairs" in output
    log = project.root / "build/linux-cpu/logs/compile.log"
    assert str(log) in output
    assert "stairs" in log.read_text()


def test_the_build_cannot_download(project):
    with serving({"/ui.zip": b"prebuilt"}) as server:
        download = f"file(DOWNLOAD {server.url}/ui.zip ui.zip EXPECTED_HASH MD5={'0' * 32})\n"
        project.append("upstream/CMakeLists.txt", download)
        assert "CMake failed" in project.scons(status=1)
        assert server.requests == []


def test_conan_keeps_out_of_the_users_home(project, tmp_path):
    project.scons(
        "until=toolchain", env={"CONAN_HOME": str(tmp_path / "theirs"), "HOME": str(tmp_path / "home")}
    )
    assert "CMAKE_C_COMPILER" in project.read("build/linux-cpu/conan/conan_toolchain.cmake")
    assert not (tmp_path / "theirs").exists()
    assert not (tmp_path / "home/.conan2").exists()
