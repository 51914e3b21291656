import pytest

from tests.building.server import serving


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


@pytest.mark.parametrize(
    ("option", "script", "message"),
    [
        ("TINY_LOUD: OFF", "set(TINY_LOUD ON)", "sets TINY_LOUD to ON"),
        ("MODE: slow", 'set(MODE fast CACHE STRING "" FORCE)', "the tree forces MODE to fast"),
        ("CMAKE_BUILD_TYPE: Relase", "", "did you mean 'Release'?"),
        (
            "FAST: ON",
            'include(CMakeDependentOption)\ncmake_dependent_option(FAST "" ON ABSENT OFF)',
            "the tree ignores FAST",
        ),
    ],
)
def test_a_value_that_would_not_take_effect_is_an_error(project, option, script, message):
    project.replace("forkship.yaml", "TINY_LOUD: OFF", option)
    project.append("upstream/CMakeLists.txt", f"{script}\n")
    assert message in project.scons(status=2)


def test_export_sets_build_tools_and_an_installed_licence_work(project):
    project.write("upstream/extra/extra.c", "int extra(void) { return 0; }")
    project.write("upstream/extra/CMakeLists.txt", "add_library(extra SHARED extra.c)\n")
    project.write("upstream/tool.c", "int extra(void); int main(void) { return extra(); }")
    project.append(
        "upstream/CMakeLists.txt",
        """
add_subdirectory(extra)
add_executable(tool tool.c)
target_link_libraries(tool extra)
add_custom_command(TARGET tiny POST_BUILD COMMAND tool)
add_library(exported SHARED extra/extra.c)
install(TARGETS exported EXPORT more)
install(EXPORT more DESTINATION lib/cmake/tiny)
install(FILES LICENSE DESTINATION licenses)
""",
    )
    project.scons()
    assert {"lib/libexported.so", "lib/cmake/tiny/more.cmake"} <= set(project.manifest()["files"])
