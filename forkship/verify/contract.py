"""Checks that the promised backends, symbols and kernels are defined in the binaries' own tables."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence

from forkship.binaries import Binary
from forkship.contents import Contents
from forkship.errors import suggest
from forkship.plan.model import Kernel, Rules
from forkship.plan.schema import Policy, Symbols
from forkship.verify.cuda import entries_for
from forkship.verify.findings import Finding, slice_name, some


def check_backends(contents: Contents, policy: Policy) -> Iterator[Finding]:
    languages = sorted({kernel.language for binary in contents.each_binary() for kernel in binary.kernels})
    for backend in policy.backends:
        if backend != "cpu" and backend not in languages:
            remedy = "check that the option that turns the backend on still has that name"
            problem, found = f"has no {backend} backend", f"kernels for: {some(languages)}"
            yield Finding("backend", contents.origin.name, problem, f"{backend} kernels", found, remedy)


def check_contract(contents: Contents, rules: Rules) -> Iterator[Finding]:
    yield from _check_entries("contract", "required symbols", rules.contract, "cpu", contents, rules.policy)
    for kernel in rules.kernels:
        if kernel.required:
            yield from _check_kernel(kernel, contents, rules.policy)


def is_present(kernel: Kernel, contents: Contents, policy: Policy) -> bool:
    return not any(_check_kernel(kernel, contents, policy))


def _check_kernel(kernel: Kernel, contents: Contents, policy: Policy) -> Iterator[Finding]:
    what = f"the {kernel.backend} kernel {kernel.name}"
    return _check_entries("kernel", what, kernel.entries, kernel.backend, contents, policy)


def _check_entries(
    check: str, what: str, entries: Symbols, backend: str, contents: Contents, policy: Policy
) -> Iterator[Finding]:
    for pattern, names in entries.items():
        files = filter(
            None, (contents.file_at(path) for path in contents.files if contents.matches(path, pattern))
        )
        paths = dict.fromkeys(file.path for file in files if file.path in contents.binaries)
        if not paths:
            nearest = suggest(pattern, (path.removeprefix(contents.top) for path in contents.binaries))
            remedy = f"build and install it, or correct the path. {nearest}".rstrip()
            yield Finding(check, pattern, f"is missing, and should hold {what}", "a binary", "none", remedy)
        for path in paths:
            for place, defined, binaries in _definitions(contents.binaries[path], backend, policy):
                if missing := [name for name in names if name not in defined]:
                    found = _instead(missing, binaries)
                    remedy = "compile it in and keep it visible; a hook patch or a kernel file may be missing"
                    yield Finding(check, path, f"lacks {what} for {place}", ", ".join(missing), found, remedy)


def _definitions(
    binaries: list[Binary], backend: str, policy: Policy
) -> Iterator[tuple[str, set[str], list[Binary]]]:
    """The names that count as defined: for each slice, and with CUDA for each promised GPU."""
    slices = defaultdict(list)
    for binary in binaries:
        if binary.kind != "debug":
            slices[slice_name(binary) or binary.format].append(binary)
    for name, members in slices.items():
        if backend == "cpu":
            yield name, {symbol for member in members for symbol in member.exports}, members
        elif backend == "cuda":
            containers = [container for member in members for container in member.fatbins]
            for gpu in policy.floors.gpus:
                usable = (entry for container in containers for entry in entries_for(container, gpu))
                yield f"GPU {gpu}", {kernel for entry in usable for kernel in entry.kernels}, members
        else:
            # OpenCL ships as source by design. Metal source says nothing of what will compile.
            kernels = (
                kernel for member in members for kernel in member.kernels if kernel.language == backend
            )
            yield name, {kernel.name for kernel in kernels if kernel.compiled or backend == "opencl"}, members


def _instead(missing: Sequence[str], binaries: Iterable[Binary]) -> str:
    for binary in binaries:
        if names := [
            kernel.name for kernel in binary.kernels if kernel.name in missing and not kernel.compiled
        ]:
            return f"{some(names)}: present in source only"
        if names := [item.name for item in binary.imports if item.name in missing]:
            return f"{some(names)}: used, but not defined"
    return "no visible definition"
