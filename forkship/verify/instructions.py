"""Checks, by disassembly, that no code is above its CPU floor."""

import posixpath
from collections import defaultdict
from collections.abc import Iterator

from forkship.binaries import UnreadableBinary
from forkship.contents import Contents
from forkship.plan.cpu_features import with_implied
from forkship.plan.schema import Policy
from forkship.verify.findings import Finding, any_match, label, some


def check_instructions(contents: Contents, policy: Policy) -> Iterator[Finding]:
    # A library that something links to is loaded on every CPU, whatever it is called.
    linked_to = {posixpath.basename(name) for binary in contents.each_binary() for name in binary.needed}
    promised: set[str] = {arch for archs in policy.platforms.values() for arch in archs}
    families: dict[str, list[str]] = defaultdict(list)  # by path, with * for the variant
    for path, binaries in contents.binaries.items():
        if not any(
            binary.arch in promised and binary.kind not in ("debug", "kernels") for binary in binaries
        ):
            continue
        names = {posixpath.basename(name) for name in (path, *(binary.soname or path for binary in binaries))}
        is_loaded_by_choice = names.isdisjoint(linked_to) and binaries[0].kind in ("library", "plugin")
        if variant := _variant_of(path, policy):
            families["-*.".join(path.rsplit(f"-{variant}.", 1))].append(variant)
        yield from _check_file(contents, path, policy, variant if is_loaded_by_choice else None, promised)
    floor = with_implied(policy.floors.cpu)
    for family, variants in families.items():
        if not any(floor.issuperset(policy.variant_features[name]) for name in variants):
            expected = f"one that needs no more than the floor ({some(policy.floors.cpu)})"
            problem, remedy = (
                "no CPU variant runs on the oldest promised CPU",
                "ship the baseline variant too",
            )
            yield Finding("variants", family, problem, expected, some(variants), remedy)


def _variant_of(path: str, policy: Policy) -> str | None:
    return max(
        (name for name in policy.variant_features if f"-{name}." in posixpath.basename(path)),
        key=len,
        default=None,
    )


def _check_file(
    contents: Contents, path: str, policy: Policy, variant: str | None, promised: set[str]
) -> Iterator[Finding]:
    permitted = [*policy.floors.cpu, *(policy.variant_features[variant] if variant else ())]
    expected = f"the base architecture{', plus ' + ', '.join(permitted) if permitted else ' alone'}"
    available = with_implied(permitted)
    try:
        scans = contents.scan(path)
    except UnreadableBinary as error:
        yield Finding(
            "unreadable", path, "its code cannot be read", "a whole file", str(error), "build it again"
        )
        return
    for scan in scans:
        subject = label(scan)
        if scan.arch in promised and not scan.scanned:
            remedy = "waive this check in the recipe"
            yield Finding(
                "instructions", subject, "was not scanned", "x86_64 or arm64 code", f"{scan.arch}", remedy
            )
        excess = []
        for feature, uses in sorted(scan.features.items()):
            if feature in available:
                continue
            guarded = _guarded_functions(contents, path, feature, policy)
            if uses := tuple(use for use in uses if not any_match(use.function or "", guarded)):
                first, count = uses[0], sum(use.count for use in uses)
                place = f"{first.function or 'unnamed code'} at {first.address:#x}"
                excess.append(f"{feature} ({count}, such as `{first.example}` in {place})")
        if excess:
            problem = (
                f"uses instructions above {f'those of the {variant} variant' if variant else 'the CPU floor'}"
            )
            remedy = "remove -march=native and like flags; if the code checks the CPU first, add an allowance"
            yield Finding("instructions", subject, problem, expected, "; ".join(excess), remedy)


def _guarded_functions(contents: Contents, path: str, feature: str, policy: Policy) -> list[str]:
    return [
        pattern
        for allowance in policy.allowances.values()
        if feature in with_implied(allowance.features) and contents.matches(path, allowance.files)
        for pattern in allowance.functions
    ]
