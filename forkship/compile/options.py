"""Refuses CMake options that the tree would ignore or misread."""

import re
from collections.abc import Iterator

from forkship.compile.model import BuildModel
from forkship.errors import InputError, suggest
from forkship.plan.documents import where
from forkship.plan.schema import CMake

_UNDECLARED = "UNINITIALIZED"
_TRUE, _FALSE = {"ON", "YES", "TRUE", "Y", "1"}, {"OFF", "NO", "FALSE", "N", "0"}


def check_options(cmake: CMake, model: BuildModel, cmake_output: str) -> None:
    problems = [*_option_problems(cmake, model, cmake_output), *_variable_problems(cmake, model)]
    if problems:
        found = "".join(f"{problem.rstrip()}\n" for problem in problems)
        remedy = (
            "correct each one; a name that the tree reads without declaring belongs under cmake.variables"
        )
        raise InputError(
            "cmake", "some options would have no effect, or the wrong one", found=found, remedy=remedy
        )


def _option_problems(cmake: CMake, model: BuildModel, cmake_output: str) -> Iterator[str]:
    # A -D entry has no type until option() or set(CACHE) declares it. That is surer than CMake's
    # warning about unused variables, which a tree silences by looping over all of them.
    cache = model.cache()
    declared = {
        name for name, entry in cache.items() if entry.type not in (_UNDECLARED, "INTERNAL", "STATIC")
    }
    unused = cmake_output.partition("Manually-specified variables were not used")[2].split()
    for name, value in cmake.options.items():
        entry = cache.get(name)
        is_cmakes_own = name.startswith("CMAKE_") or name == "BUILD_SHARED_LIBS"
        if name in unused or not (name in declared or is_cmakes_own):
            yield f"{where(name)}: the tree declares no option {name}. {suggest(name, declared - {name})}"
        elif entry and entry.type == "BOOL" and value.upper() not in _TRUE | _FALSE:
            yield f"{where(name)}: {name} must be ON or OFF, not '{value}'"
        elif entry and entry.type == "BOOL" and (entry.value.upper() in _TRUE) != (value.upper() in _TRUE):
            yield f"{where(name)}: the tree forces {name} to {entry.value}"


def _variable_problems(cmake: CMake, model: BuildModel) -> Iterator[str]:
    scripts = (script.read_text("utf-8", "replace") for script in model.scripts() if script.is_file())
    words = {word for text in scripts for word in re.findall(r"\w+", text)} if cmake.variables else set()
    for name in cmake.variables:
        if not words.issuperset(re.findall(r"\w+", name)):
            yield f"{where(name)}: no CMake file of the tree mentions {name}. {suggest(name, words)}"
