"""The Android archive: libraries in jni/ for the app to carry, and in prefab/ for it to link against."""

import re
import shutil
import zipfile
from pathlib import Path
from xml.etree import ElementTree

from forkship.android import ABIS, CXX_RUNTIME, MANIFEST_XML, XML_NAMESPACE, api_floor, attribute
from forkship.binaries import Binary, read_binaries
from forkship.bundle import folder as plain
from forkship.bundle.aar_prefab import prefab_name, write_prefab
from forkship.compile.commands import cmake_folder
from forkship.compile.model import BuildModel
from forkship.errors import BuildError, InputError
from forkship.files import fresh_folder, walk, write_if_changed
from forkship.plan.model import Plan, Target
from forkship.task import Task
from forkship.toolchain.ndk import major_of

HAS_TOP_FOLDER = False
# The tree's own package files name lib/, which an AAR does not have. Prefab replaces them.
_REPLACED = ("include/", "lib/cmake/", "lib/pkgconfig/")


def lay_out(plan: Plan, target: Target, installs: dict[str, Path], task: Task) -> Path:
    aar = fresh_folder(plan.scratch(target) / "install" / ".aar")
    linked: set[str] = set()  # what must be there for an app to start
    for build in target.slices or (target,):
        installed = plain.lay_out(plan, build, installs, task)
        model = BuildModel(cmake_folder(plan, build.core or build))
        tools = _ndk_tools(build, model)
        libraries = _add_libraries(build, installed, aar, task)
        if user := next((library for library in libraries if CXX_RUNTIME in library.needed), None):
            _add_cxx_runtime(tools, user, aar)
        linkable = model.shared_libraries()
        modules = [library for library in libraries if Path(library.path).name in linkable]
        linked.update(name for module in modules for name in module.needed)
        write_prefab(plan, target, aar, modules, installed / "include", major_of(tools.parents[3]))
    write_if_changed(aar / MANIFEST_XML, _manifest(plan, target, linked))
    write_if_changed(aar / "R.txt", b"")
    zipfile.ZipFile(aar / "classes.jar", "w").close()
    for extra in target.files:
        if extra.path in (MANIFEST_XML, "R.txt", "classes.jar"):  # The project's own replaces ours.
            (aar / extra.path).unlink()
    return aar


def write_companions(plan: Plan, target: Target, candidate: Path) -> None:
    """It has none."""


def describe(plan: Plan, target: Target) -> list[str]:
    policy = target.rules.policy
    vendors = "".join(f", uses-native-library {name}" for name in policy.vendor_libraries)
    return [
        *plain.describe(plan, target),
        f"put the shared libraries in jni/, with the NDK's {CXX_RUNTIME} if they need it",
        f"offer them and the headers to apps as the Prefab package {prefab_name(plan, target)}",
        f"write {MANIFEST_XML}: {_namespace(plan, target)}, minSdkVersion {api_floor(policy)}{vendors}",
    ]


def _ndk_tools(build: Target, model: BuildModel) -> Path:
    """<NDK>/toolchains/llvm/prebuilt/<host>. CMake knows it, whether it was found or came from Conan."""
    archiver = Path(model.cache()["CMAKE_AR"].value)
    if not archiver.match("toolchains/llvm/prebuilt/*/bin/*"):
        remedy = "let the recipe extend android-cpu, or choose another package"
        raise InputError(build.name, "an AAR is built with the NDK", found=str(archiver), remedy=remedy)
    return archiver.parents[1]


def _add_libraries(build: Target, installed: Path, aar: Path, task: Task) -> list[Binary]:
    """Wherever they were installed: an app's libraries share one folder."""
    libraries, left_out = [], []
    for path in walk(installed):
        file = installed / path
        binary = None if file.is_symlink() else next(iter(read_binaries(file, path)), None)
        if binary and binary.kind == "library" and binary.arch in ABIS:
            copy = aar / "jni" / ABIS[binary.arch].name / file.name
            if copy.exists():
                raise BuildError(
                    build.name, f"installs two libraries named {file.name}", remedy="install one of them only"
                )
            copy.parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, copy)
            libraries.append(binary)
        elif not path.startswith(_REPLACED):
            left_out.append(path)
    if not libraries:
        raise BuildError(
            build.name,
            "installs no shared library, and an AAR holds no programs or static libraries",
            found=", ".join(left_out),
            remedy="list a library in cmake.targets, and turn BUILD_SHARED_LIBS on",
        )
    if left_out:
        task.note(f"an AAR has no place for {', '.join(left_out)}")
    return libraries


def _add_cxx_runtime(tools: Path, user: Binary, aar: Path) -> None:
    abi = ABIS[user.arch or ""]
    shutil.copyfile(
        tools / "sysroot/usr/lib" / abi.triple / CXX_RUNTIME, aar / "jni" / abi.name / CXX_RUNTIME
    )
    write_if_changed(aar / "licenses/runtime/NOTICE", (tools / "NOTICE").read_bytes())


def _namespace(plan: Plan, target: Target) -> str:
    # With `lib`, no name starts with a digit or is one of Java's keywords.
    return target.aar.namespace or "forkship.lib" + re.sub(r"\W", "_", plan.name.lower())


def _manifest(plan: Plan, target: Target, linked: set[str]) -> bytes:
    policy = target.rules.policy
    ElementTree.register_namespace("android", XML_NAMESPACE)
    manifest = ElementTree.Element("manifest", package=_namespace(plan, target))
    ElementTree.SubElement(manifest, "uses-sdk", {attribute("minSdkVersion"): str(api_floor(policy))})
    application = ElementTree.SubElement(manifest, "application")
    for name in policy.vendor_libraries:
        # If only a plug-in needs it, the app still installs on a phone without it, and uses the CPU there.
        attributes = {attribute("name"): name, attribute("required"): str(name in linked).lower()}
        ElementTree.SubElement(application, "uses-native-library", attributes)
    ElementTree.indent(manifest)
    return bytes(ElementTree.tostring(manifest, "utf-8", xml_declaration=True)) + b"\n"
