"""Layers recipe, preset and project into the plan."""

import os
import re
from collections.abc import Iterator, Mapping
from fnmatch import fnmatchcase
from pathlib import Path
from types import MappingProxyType
from urllib.parse import urlsplit

from msgspec.structs import asdict, replace

from forkship.errors import InputError, suggest, unknown_name
from forkship.plan import schema
from forkship.plan.catalog import ADDITIVE_KEYS, Catalog
from forkship.plan.convert import convert
from forkship.plan.documents import Table, Text, beside, merge, read_bytes, read_document, read_text, where
from forkship.plan.model import ExtraFile, Plan, Rules, Target, Toolchain, cache_folder
from forkship.plan.patterns import compile_pattern, expand
from forkship.plan.rules import read_recipe, recipe_catalog, rules_of
from forkship.plan.series import read_series
from forkship.plan.staging import MAX_KERNEL_BYTES, staged_files

PROJECT_FILE = "forkship.yaml"
SMOKE_PLACEHOLDERS = ("bundle", "python", "variant")
_SOURCE_PINS = {"git": "commit", "archive": "sha256", "pypi": "sha256", "folder": None}


def find_project() -> Path | None:
    return next(
        (folder for folder in (Path.cwd(), *Path.cwd().parents) if (folder / PROJECT_FILE).exists()), None
    )


def resolve(
    root: Path, *, version: str | None = None, toolchain: str | None = None, ccache: bool = True
) -> Plan:
    document = read_document(root / PROJECT_FILE)
    project = convert(document, schema.Project)
    _check_source(project.source, document)
    for forbidden in project.forbid:
        compile_pattern(forbidden.text, regex=forbidden.regex)
    if version is not None and not re.fullmatch(schema.NAME_PATTERN, version):
        raise InputError(
            "command line", "wrong value for version", expected=schema.NAME_MEANING, found=version
        )
    project = replace(project, version=version or project.version)

    kernels = _read_kernels(root / "kernels")
    presets = Catalog(root, "recipes/presets", "preset").chain(project.preset) if project.preset else []
    recipes, toolchains = recipe_catalog(root), Catalog(root, "toolchains", "toolchain")
    names = recipes.names()
    for overrides in (*(convert(preset, schema.Preset).targets for preset in presets), project.targets):
        for pattern in overrides:
            if not any(fnmatchcase(name, pattern) for name in names):
                raise unknown_name(where(pattern), "target", pattern, names)

    targets, verify_only = {}, {}
    for name in names:
        recipe_document, recipe = read_recipe(recipes, name)
        settings = _layer_settings(name, [recipe_document, *presets, document])
        rules = rules_of(name, settings, kernels)
        if recipe.toolchain is None:
            verify_only[name] = rules
        else:
            tools = _read_toolchain(toolchains, recipe.toolchain if toolchain is None else toolchain)
            targets[name] = _target(name, project, recipe, settings, tools, rules)

    patches = read_series(root / "patches")
    for hook in kernels.hooks:
        if not any(patch.name == hook for patch in patches):
            remedy = suggest(hook, (patch.name for patch in patches), "put it back in patches/series")
            raise InputError(
                where(hook), f"the kernels need the patch {hook}, which is not applied", remedy=remedy
            )

    return Plan(
        root=root,
        cache=cache_folder(),
        name=project.name,
        version=project.version,
        source=project.source,
        patches=patches,
        staged=staged_files(root / "kernels", kernels),
        forbid=project.forbid,
        tree_hash=project.tree_hash,
        ccache=ccache,
        targets=MappingProxyType(targets),
        verify_only=MappingProxyType(verify_only),
    )


def _check_source(source: schema.Source, document: Table) -> None:
    place = next(key.place for key in document if key == "source")
    given = {key for key, value in asdict(source).items() if value is not None} - {"subfolder"}
    if not any(given == {kind, pin} - {None} for kind, pin in _SOURCE_PINS.items()):
        expected = "git and commit, archive and sha256, pypi and sha256, or folder"
        raise InputError(place, "wrong keys for 'source'", expected=expected, found=", ".join(sorted(given)))
    url = source.git or source.archive or ""
    if re.match(r"(?i)(https?://[^/]*|\w+://[^/]*:[^/]*)@", url):
        problem = "the source URL holds credentials, which every manifest would repeat"
        raise InputError(where(url), problem, remedy="put them in ~/.netrc or a git credential helper")
    if source.archive and "://" in url and urlsplit(url).scheme not in ("https", "http", "file"):
        raise InputError(
            where(url), "wrong value for 'archive'", expected="an https, http or file URL, or a path"
        )


def _read_kernels(folder: Path) -> schema.Kernels:
    file = folder / "kernels.yaml"
    if not file.exists() and any(folder.glob("[!.]*")):
        # Building without them would ship a bundle that lacks every kernel.
        remedy = suggest(file.name, (other.name for other in folder.iterdir()), "write it; it may be empty")
        raise InputError("kernels/kernels.yaml", "is missing, but kernels/ holds files", remedy=remedy)
    kernels = convert(read_document(file), schema.Kernels) if file.exists() else schema.Kernels()
    for name, backends in kernels.kernels.items():
        entries = [details.entries for details in backends.values()]
        if not entries or not all(files and all(files.values()) for files in entries):
            raise InputError(where(name), f"the kernel '{name}' needs entry points for each of its backends")
    return kernels


def _layer_settings(target: str, documents: list[Table]) -> schema.Settings:
    def layers() -> Iterator[Table]:
        for document in documents:
            yield document
            overrides = document.get(Text("targets"))
            for pattern, override in overrides.items() if isinstance(overrides, Table) else ():
                if isinstance(override, Table) and fnmatchcase(target, pattern):
                    yield override

    merged = Table()
    for layer in layers():
        settings = Table(
            {key: value for key, value in layer.items() if key in schema.Settings.__struct_fields__}
        )
        settings.place = layer.place
        merged = merge(merged, settings, additive=ADDITIVE_KEYS)
    return convert(merged, schema.Settings)


def _read_toolchain(catalog: Catalog, name: str) -> Toolchain:
    spec = convert(catalog.document(name), schema.ToolchainFile)
    profile = beside(spec.profile)
    return Toolchain(name, spec, profile, read_text(profile, where(spec.profile)))


def _target(
    name: str,
    project: schema.Project,
    recipe: schema.Recipe,
    settings: schema.Settings,
    toolchain: Toolchain,
    rules: Rules,
) -> Target:
    values = {
        "name": project.name,
        "version": project.version,
        "cpu_variants": ";".join(rules.policy.cpu_variants),
    }

    def expanded(mapping: Mapping[str, str]) -> Mapping[str, str]:
        return MappingProxyType({key: expand(value, values) for key, value in mapping.items()})

    for command in settings.smoke.values():
        compile_pattern(command.expect or "", regex=True)
        for argument in command.run:
            expand(argument, dict.fromkeys(SMOKE_PLACEHOLDERS, ""))
    cmake = settings.cmake
    return Target(
        name=name,
        description=recipe.description,
        hosts=recipe.hosts,
        toolchain=toolchain,
        conan_settings=recipe.conan_settings,
        package=recipe.package,
        rules=rules,
        cmake=replace(cmake, options=expanded(cmake.options), variables=expanded(cmake.variables)),
        licenses=settings.licenses,
        files=tuple(_extra_file(path, source) for path, source in settings.files.items()),
        smoke=settings.smoke,
    )


def _extra_file(path: str, source: str) -> ExtraFile:
    file = beside(source)
    return ExtraFile(path, read_bytes(file, where(source), MAX_KERNEL_BYTES), os.access(file, os.X_OK))
