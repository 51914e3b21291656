import hashlib
import plistlib
import shutil

import pytest

from tests.binaries.makers import IOS, IOS_SIMULATOR, MACOS, ONE_FUNCTION, archive, build, fat, run_tool
from tests.commands import write
from tests.gate.packing import tarred, zipped

SLICES = {
    "ios-arm64": [IOS],
    "ios-arm64_x86_64-simulator": [IOS_SIMULATOR, IOS_SIMULATOR.replace("arm64", "x86_64")],
}
NO_METAL = {"backends": ["cpu"]}


def xcframework(folder, library="f.framework"):
    """A sound one, around a framework, a static archive (libf.a) or a bare dylib."""
    root, scratch, entries = folder / "f.xcframework", folder.with_name("scratch"), []
    for name, triples in SLICES.items():
        binary = root / name / library / ("f" if library == "f.framework" else "")
        binary.parent.mkdir(parents=True)
        thin = []
        for triple in triples:
            code = build(scratch / triple / "f.o", ONE_FUNCTION, "-g", target=triple, kind="object")
            if library == "libf.a":
                thin.append(archive(scratch / triple / library, code, dialect="darwin"))
            else:
                thin.append(
                    build(
                        scratch / triple / "f",
                        "",
                        code,
                        "-Wl,-install_name,@rpath/f.framework/f",
                        target=triple,
                    )
                )
        fat(binary, *thin)
        archs = [triple.partition("-")[0] for triple in triples]
        entry = {"LibraryIdentifier": name, "LibraryPath": library, "SupportedArchitectures": archs}
        entry |= {"SupportedPlatform": "ios"} | (
            {"SupportedPlatformVariant": "simulator"} if len(archs) > 1 else {}
        )
        if library != "libf.a":
            for file in thin:
                run_tool("dsymutil-19", "--flat", file)
            (dwarf := root / name / "dSYMs/f.dSYM/Contents/Resources/DWARF").mkdir(parents=True)
            fat(dwarf / "f", *(file.with_suffix(".dwarf") for file in thin))
            entry["DebugSymbolsPath"] = "dSYMs"
        if library == "f.framework":
            write(
                binary.with_name("Info.plist"),
                plistlib.dumps({"CFBundleExecutable": "f", "MinimumOSVersion": "16.4"}),
            )
        entries.append(entry)
    write(root / "Info.plist", plistlib.dumps({"AvailableLibraries": entries}, fmt=plistlib.FMT_BINARY))
    return root


def test_the_runner_raises_the_floor_of_one_member(gate, tmp_path):
    def make(folder, broken):
        newer = build(
            tmp_path / "g.o", "int g = 1;", target="arm64-apple-macos15" if broken else MACOS, kind="object"
        )
        archive(
            folder / "libf.a", build(tmp_path / "f.o", target=MACOS, kind="object"), newer, dialect="darwin"
        )

    gate(make, "macos-cpu", "os-floor", "15.0, in g.o")


def test_a_system_symbol_newer_than_the_floor(gate):
    def make(folder, broken):
        weak = "" if broken else "__attribute__((weak_import))"
        source = (
            f'void sgemm(void) __asm__("_cblas_sgemm$NEWLAPACK$ILP64") {weak}; void f(void) {{ sgemm(); }}'
        )
        build(folder / "f.o", source, target="arm64-apple-macos12", kind="object")

    gate(make, "macos-cpu", "system-symbol", "added in 13.3", policy={"floors": {"os": "12"}})


@pytest.mark.parametrize(
    ("triple", "reason"), [(IOS_SIMULATOR, "in the wrong slice"), ("arm64-apple-none-macho", "no platform")]
)
def test_a_member_that_is_not_for_the_device(gate, tmp_path, triple, reason):
    def make(folder, broken):
        library = xcframework(folder, "libf.a") / "ios-arm64/libf.a"
        library.unlink()
        other = build(tmp_path / "g.o", "int g = 1;", target=triple if broken else IOS, kind="object")
        archive(library, build(tmp_path / "f.o", target=IOS, kind="object"), other, dialect="darwin")

    gate(make, "ios-metal", "platform", reason, policy=NO_METAL)


def test_a_declared_slice_is_missing(gate):
    def make(folder, broken):
        root = xcframework(folder, "libf.a")
        if broken:
            shutil.rmtree(root / "ios-arm64_x86_64-simulator")
        return root

    gate(make, "ios-metal", "platform xcframework", "no code for ios-simulator arm64", policy=NO_METAL)


def test_a_symbol_is_missing_from_one_slice(gate, tmp_path):
    def make(folder, broken):
        library = xcframework(folder, "libf.a") / "ios-arm64/libf.a"
        if broken:
            library.unlink()
            archive(
                library, build(tmp_path / "g.o", "int g = 1;", target=IOS, kind="object"), dialect="darwin"
            )

    gate(make, "ios-metal", "contract", "for ios arm64", policy=NO_METAL, contract={"*/libf.a": ["f"]})


@pytest.mark.parametrize(
    ("plist", "reason"),
    [
        (plistlib.dumps({"CFBundleExecutable": "f", "MinimumOSVersion": "13.0"}), "13.0"),
        (plistlib.dumps({"CFBundleExecutable": "f"}), "no such key"),
        (b"<?xml version='1.0'?><plist><dict><key>cut", "cannot be used"),
    ],
    ids=["lower", "absent", "damaged"],
)
def test_the_plist_disagrees_with_the_binary(gate, plist, reason):
    def make(folder, broken):
        root = xcframework(folder)
        if broken:
            write(root / "ios-arm64/f.framework/Info.plist", plist)

    gate(make, "ios-metal", "plist", reason, policy=NO_METAL)


def test_a_dsym_from_an_earlier_link(gate):
    def make(folder, broken):
        binary = xcframework(folder) / "ios-arm64/f.framework/f"
        if broken:
            build(binary, "int f(void) { return 2; }", "-Wl,-install_name,@rpath/f.framework/f", target=IOS)

    gate(make, "ios-metal", "dsym", "has no dSYM for arm64", policy=NO_METAL)


def test_zip_flattens_a_frameworks_links(gate):
    def make(folder, broken):
        root = folder / "f.framework"
        build(
            root / "Versions/A/f",
            ONE_FUNCTION,
            "-Wl,-install_name,@rpath/f.framework/Versions/A/f",
            target=MACOS,
        )
        write(root / "Versions/A/Resources/Info.plist", plistlib.dumps({"CFBundleExecutable": "f"}))
        (root / "Versions/Current").symlink_to("A")
        for name in ("f", "Resources"):
            (root / name).symlink_to(f"Versions/Current/{name}")
        return zipped(folder, "f.zip", "-X" if broken else "-y")

    gate(make, "macos-cpu", "framework-links", "Versions/Current")


@pytest.mark.parametrize("name", ["f.xcframework.tar.gz", "really-a-tar.zip"])
def test_an_xcframework_that_is_not_a_zip(gate, name):
    def make(folder, broken):
        xcframework(folder)
        return tarred(folder, name) if broken else zipped(folder)

    gate(make, "ios-metal", "xcframework", "SwiftPM cannot use it", policy=NO_METAL)


def test_a_stale_swift_checksum(gate):
    def make(folder, broken):
        root = xcframework(folder, "libf.a")
        checksum = hashlib.sha256(zipped(folder, "f.zip").read_bytes()).hexdigest()
        target = (
            f'.binaryTarget(name: "f",\n  url: "https://example.invalid/f.zip",\n  checksum: "{checksum}")'
        )
        write(folder.with_name("Package.swift"), target)
        if broken:
            write(root / "ios-arm64/late.h", "")
            zipped(folder, "f.zip")
        return folder.with_name("f.zip")

    gate(make, "ios-metal", "swift-package", "another checksum", policy=NO_METAL)


def test_a_loose_dylib_on_ios(gate):
    def make(folder, broken):
        xcframework(folder, "libf.dylib" if broken else "f.framework")

    gate(make, "ios-metal", "xcframework", "bare dynamic library", policy=NO_METAL)


def test_one_archive_mixes_device_and_simulator(gate, tmp_path):
    def make(folder, broken):
        device, simulator = (
            build(tmp_path / triple / "f.o", target=triple, kind="object") for triple in (IOS, IOS_SIMULATOR)
        )
        archive(folder / "device/libf.a", device, dialect="darwin")
        archive(folder / ("device" if broken else "simulator") / "libf.a", simulator, dialect="darwin")

    gate(
        make,
        "ios-metal",
        "platform",
        "mixes platforms",
        policy=NO_METAL | {"platforms": {"ios-simulator": ["arm64"]}},
    )
