"""What a release lost, gained or raised."""

import posixpath
import re
from collections import Counter, defaultdict
from collections.abc import Iterator
from dataclasses import dataclass, field

from msgspec import Struct
from msgspec.structs import asdict

from forkship.binaries import Binary, UnreadableBinary
from forkship.contents import INSIDE, Contents
from forkship.errors import InputError
from forkship.manifest import MANIFEST, Manifest, manifest_of
from forkship.plan.cpu_features import with_implied
from forkship.plan.schema import Policy
from forkship.verify.cuda import entries_for
from forkship.verify.findings import is_newer, slice_name, version_key
from forkship.verify.floors import system_versions
from forkship.verify.loader import Loader

# A library's version in its file name, which changes from release to release.
_FILE_VERSION = re.compile(r"(?<=\.so)(\.[0-9]+)+$|(\.[0-9]+)+(?=\.dylib$)")
_VARIANT = re.compile(r"-[^-/]*(?=\.(so|dylib|dll) )")


class Change(Struct, frozen=True):
    file: str
    what: str
    items: list[str]
    regression: bool


class Comparison(Struct, frozen=True):
    regressed: bool
    changes: list[Change]
    old_size: int
    new_size: int
    sizes: dict[str, tuple[int, int]]  # of the binaries whose size changed


@dataclass
class _Summary:
    """One slice of one binary, or what a manifest promises."""

    offers: dict[str, set[str]] = field(
        default_factory=lambda: defaultdict(set)
    )  # losing one is a regression
    needs: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # gaining one is
    internals: dict[str, set[str]] = field(default_factory=lambda: defaultdict(set))  # neither is
    floors: dict[str, str] = field(default_factory=dict)


def compare(old: Contents, new: Contents) -> Comparison:
    for contents in (old, new):
        for path, problem in contents.unreadable.items():
            raise InputError(contents.origin, f"{path} cannot be read: {problem}")
        if not contents.binaries:
            raise InputError(contents.origin, "holds no binaries to compare")
    old_names, new_names = _names(old, new), _names(new, old)
    # A GPU counts as served only if every container runs on it, whichever way the code was compiled.
    archs = {
        arch for contents in (old, new) for binary in contents.each_binary() for arch in binary.gpu_archs
    }
    gpus = {int(number) for arch in archs for number in re.findall(r"[0-9]+", arch)}
    before, after = _summaries(old, old_names, gpus), _summaries(new, new_names, gpus)
    if (old_manifest := manifest_of(old)) and (new_manifest := manifest_of(new)):
        before[MANIFEST], after[MANIFEST] = _promises(old_manifest), _promises(new_manifest)
    else:  # With no stated CPU floor, the code itself has to tell.
        _add_cpu_features(old, old_names, before)
        _add_cpu_features(new, new_names, after)
    changes = [Change(name, "removed", [], True) for name in before if name not in after]
    changes += [Change(name, "added", [], False) for name in after if name not in before]
    changes += [
        change for name in before if name in after for change in _differences(name, before[name], after[name])
    ]
    # A new file can raise what the whole release needs.
    changes += _differences("the added files", _demands(before), _demands(after | before))
    old_sizes, new_sizes = (
        {name: contents.files[path].size for path, name in names.items()}
        for contents, names in ((old, old_names), (new, new_names))
    )
    sizes = {name: (old_sizes.get(name, 0), new_sizes.get(name, 0)) for name in old_sizes | new_sizes}
    return Comparison(
        regressed=any(change.regression for change in changes),
        changes=sorted(changes, key=lambda change: (not change.regression, change.file)),
        old_size=_unpacked_size(old),
        new_size=_unpacked_size(new),
        sizes={name: pair for name, pair in sorted(sizes.items()) if pair[0] != pair[1]},
    )


def _unpacked_size(contents: Contents) -> int:
    return sum(file.size for path, file in contents.files.items() if INSIDE not in path)


def _names(contents: Contents, other: Contents) -> dict[str, str]:
    """For each binary's path, a name that stays the same across releases."""
    if all(side.origin.is_file() and not side.is_archive for side in (contents, other)):
        return dict.fromkeys(contents.binaries, posixpath.basename(min(*contents.files, *other.files)))
    # The top folder usually holds the version, unless it is part of the other side's paths too.
    top = "" if any(path.startswith(contents.top) for path in other.files) else contents.top
    names = {path: _FILE_VERSION.sub("", path.removeprefix(top)) for path in contents.binaries}
    if len(set(names.values())) < len(names):
        return {path: path.removeprefix(top) for path in contents.binaries}
    return names


def _summaries(contents: Contents, names: dict[str, str], gpus: set[int]) -> dict[str, _Summary]:
    slices: dict[str, list[Binary]] = defaultdict(list)
    for binary in contents.each_binary():
        slices[_key(binary, names)].append(binary)
    bundled = {posixpath.basename(path).lower() for path in contents.files}
    loader = Loader(contents, Policy())
    return {name: _summary(loader, members, bundled, gpus) for name, members in slices.items()}


def _promises(manifest: Manifest) -> _Summary:
    floors = manifest.rules.policy.floors
    versions = {name: str(value) for name, value in asdict(floors).items() if isinstance(value, str | int)}
    promises = _Summary(floors=versions)
    promises.offers["kernels"] = {f"{kernel.name} ({kernel.backend})" for kernel in manifest.kernels_present}
    promises.offers["GPUs"] = set(map(str, floors.gpus))
    promises.needs["CPU features"] = with_implied(floors.cpu)
    return promises


def _add_cpu_features(contents: Contents, names: dict[str, str], summaries: dict[str, _Summary]) -> None:
    for path, binaries in contents.binaries.items():
        try:
            scans = contents.scan(path)
        except UnreadableBinary as error:
            raise InputError(contents.origin, f"{path} cannot be read: {error}") from None
        for binary, scan in zip(binaries, scans, strict=True):
            if scan.features:
                summaries[_key(binary, names)].needs["CPU features"] |= with_implied(scan.features)


def _key(binary: Binary, names: dict[str, str]) -> str:
    return f"{names[binary.path]} ({slice_name(binary) or binary.format})"


def _summary(loader: Loader, members: list[Binary], bundled: set[str], gpus: set[int]) -> _Summary:
    summary = _Summary(floors=system_versions(loader, members))
    versions = defaultdict(list)
    for binary in members:
        # A program's exports, and copies of templates and inline functions, are not an interface.
        incidental = set(binary.exports if binary.kind == "executable" else binary.weak_definitions)
        incidental = {name for name in incidental if name.startswith("_Z") or binary.kind == "executable"}
        summary.offers["symbols"].update(name for name in binary.exports if name not in incidental)
        summary.offers["library names"].update(filter(None, [binary.soname]))
        for kernel in binary.kernels:
            summary.offers[f"{kernel.language} kernels{'' if kernel.compiled else ' in source'}"].add(
                kernel.name
            )
        for name in binary.needed:
            if posixpath.basename(name).lower() in bundled:
                summary.internals["bundled dependencies"].add(name)
            else:
                summary.needs["dependencies"].add(name)
        summary.internals["GPU code"].update(binary.gpu_archs)
        versions["OS"].append(binary.min_os if binary.platform != "linux" else None)
        for library in binary.metallibs:
            versions["OS of the Metal library"].append(library.min_os)
            versions["Metal language"].append(library.language_version)
    if containers := [container for binary in members for container in binary.fatbins]:
        summary.offers["GPUs"] = {
            str(gpu) for gpu in gpus if all(entries_for(item, gpu) for item in containers)
        }
        entries = [entry for container in containers for entry in container.entries]
        versions["PTX"] = [entry.ptx_version for entry in entries]
        summary.needs["driver features"] = {"zstd" for entry in entries if entry.compression == "zstd"}
    summary.floors |= {
        name: max(filter(None, found), key=version_key) for name, found in versions.items() if any(found)
    }
    return summary


def _demands(summaries: dict[str, _Summary]) -> _Summary:
    total = _Summary()
    families = Counter(_VARIANT.sub("", name) for name in summaries)
    for key, summary in summaries.items():
        if families[_VARIANT.sub("", key)] == 1:  # A variant is loaded only where it can run.
            total.needs["CPU features"] |= summary.needs["CPU features"]
        total.needs["dependencies"] |= summary.needs["dependencies"]
        for name, version in summary.floors.items():
            total.floors[name] = max(version, total.floors.get(name, version), key=version_key)
    return total


def _differences(name: str, old: _Summary, new: _Summary) -> Iterator[Change]:
    groups = (
        (old.offers, new.offers, "lost"),
        (old.needs, new.needs, "gained"),
        (old.internals, new.internals, ""),
    )
    for before, after, harmful in groups:
        for kind in sorted(before.keys() | after.keys()):
            for verb, items in (("lost", before[kind] - after[kind]), ("gained", after[kind] - before[kind])):
                if items:
                    yield Change(name, f"{kind} {verb}", sorted(items), verb == harmful)
    for floor in sorted(old.floors.keys() & new.floors.keys()):
        was, now = old.floors[floor], new.floors[floor]
        if version_key(was) != version_key(now):
            raised = is_newer(now, was)
            yield Change(
                name, f"{floor} floor {'raised' if raised else 'lowered'}", [f"{was} to {now}"], raised
            )
