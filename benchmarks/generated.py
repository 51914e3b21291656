"""A CMake project of any size, to show how Forkship's own work grows. Its files are cheap to compile."""

import io
import tarfile
from collections.abc import Iterator
from pathlib import Path

from forkship.files import fresh_folder, sha256_file

# The pinned llama.cpp has about 3,700 files, and `linux-cpu` compiles about 360 of them.
PARTS, SOURCES, OTHERS = 9, 40, 370

_HEADER = """#pragma once
#include <cstdio>
#include <cstdlib>
template <class T> T mix(T value, int rounds) {
    while (rounds--) value = value * 31 + (value >> 3);
    return value;
}
"""
_SOURCE = """#include "mix.h"
static unsigned {helper}(unsigned value) {{ return mix(value, {number}); }}
extern "C" unsigned part{part}_{number}(unsigned value) {{
    return {helper}(value) + mix<unsigned long>(value, 2);
}}
"""
_PROJECT = """name: generated
version: 1.0.0
source: {{archive: source.tar, sha256: {sha256}}}
cmake: {{targets: [answer]}}
contract: {{library(part0): [part0_0, boost]}}
smoke: {{answers: {{run: ["{{bundle}}/program(answer)"], expect: '^\\d+$'}}}}
"""
_PATCH = """Subject: Change a file
Upstream-Status: Pending

--- a/part0/file0.cpp
+++ b/part0/file0.cpp
@@ -1,2 +1,3 @@
 #include "mix.h"
+#include <cstring>
 static unsigned helper0(unsigned value) { return mix(value, 0); }
"""


def write_generated(folder: Path, scale: int) -> None:
    with tarfile.open(fresh_folder(folder) / "source.tar", "w") as archive:
        for name, text in _upstream(PARTS * scale):
            member = tarfile.TarInfo(f"source/{name}")
            member.size = len(text)
            archive.addfile(member, io.BytesIO(text.encode()))
    files = {
        "SConstruct": "from forkship.driver.sconstruct import main\n\nmain()\n",
        "forkship.yaml": _PROJECT.format(sha256=sha256_file(folder / "source.tar")),
        "patches/series": "0001.patch\n",
        "patches/0001.patch": _PATCH,
        "kernels/kernels.yaml": "stage: {part0: [boost.cpp]}\n",
        "kernels/boost.cpp": 'extern "C" int boost(int value) { return value + 1; }\n',
    }
    for name, text in files.items():
        (folder / name).parent.mkdir(exist_ok=True)
        (folder / name).write_text(text)


def _upstream(parts: int) -> Iterator[tuple[str, str]]:
    script = ["cmake_minimum_required(VERSION 3.20)", "project(generated CXX)", "include_directories(.)"]
    script += ["add_executable(answer answer.cpp)", "install(TARGETS answer)"]
    for part in range(parts):
        name = f"part{part}"
        script += [f"file(GLOB sources {name}/*.cpp)", f"add_library({name} SHARED ${{sources}})"]
        script += [f"target_link_libraries(answer {name})", f"install(TARGETS {name})"]
        for number in range(SOURCES):
            helper = f"helper{number % (SOURCES - 2)}"  # so that two pairs clash
            yield f"{name}/file{number}.cpp", _SOURCE.format(part=part, number=number, helper=helper)
        for number in range(OTHERS):
            yield f"{name}/docs/{number}.md", f"# Page {number} of part {part}\n"
    yield "CMakeLists.txt", "\n".join(script) + "\n"
    yield "LICENSE", "Generated, and free to use.\n"
    yield "mix.h", _HEADER
    main = 'extern "C" unsigned part0_0(unsigned);\nint main() { std::printf("%u\\n", part0_0(1)); }\n'
    yield "answer.cpp", '#include "mix.h"\n' + main
