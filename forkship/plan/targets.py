"""Makes one target of the plan from its recipe and its layered settings."""

import os
import posixpath
import re
from collections.abc import Mapping
from types import MappingProxyType

from msgspec.structs import replace

from forkship.plan import schema
from forkship.plan.apple import apple_placeholders
from forkship.plan.catalog import Catalog
from forkship.plan.convert import convert
from forkship.plan.documents import beside, read_bytes, read_text, where
from forkship.plan.gpus import cmake_architectures
from forkship.plan.layout import spelled
from forkship.plan.model import ExtraFile, Rules, Target, Toolchain
from forkship.plan.patterns import compile_pattern, expand
from forkship.plan.staging import MAX_KERNEL_BYTES

SMOKE_PLACEHOLDERS = ("bundle", "python", "variant")
_IMPORT = re.compile(r'{%-? *(?:from|import|include) "([\w.-]+)"')  # in a profile, which is a Jinja template


def read_toolchain(catalog: Catalog, name: str) -> Toolchain:
    spec = convert(catalog.document(name), schema.ToolchainFile)
    profile = beside(spec.profile)
    text = read_text(profile, where(spec.profile))
    imported = (read_text(profile.with_name(file), where(spec.profile)) for file in _IMPORT.findall(text))
    return Toolchain(name, spec, profile, text + "".join(imported))


def make_target(
    name: str,
    project: schema.Project,
    recipe: schema.Recipe,
    settings: schema.Settings,
    toolchain: Toolchain,
    rules: Rules,
) -> Target:
    floors = rules.policy.floors
    values = {
        "name": project.name,
        "version": project.version,
        "cpu_variants": ";".join(rules.policy.cpu_variants),
        "cuda_archs": cmake_architectures(floors),
        "os_floor": floors.os or "",
        "metal_floor": floors.metal or "",
    }

    def expanded(*layers: Mapping[str, str]) -> Mapping[str, str]:
        return MappingProxyType(
            {key: expand(text, values) for layer in layers for key, text in layer.items()}
        )

    def cmake(own: schema.CMake, policy: schema.Policy) -> schema.CMake:
        shared, build_values = settings.cmake, values | apple_placeholders(policy)
        commands = {**shared.commands, **own.commands}
        return schema.CMake(
            options=expanded(shared.options, own.options),
            variables=expanded(shared.variables, own.variables),
            commands=MappingProxyType(
                {key: tuple(expand(word, build_values) for word in words) for key, words in commands.items()}
            ),
            includes=shared.includes + own.includes,
            targets=own.targets or shared.targets,
            plugins=shared.plugins,
            cold=shared.cold + own.cold,
        )

    target = Target(
        name=name,
        description=recipe.description,
        hosts=recipe.hosts,
        toolchain=toolchain,
        conan_settings=expanded(recipe.conan_settings),
        requires=settings.requires,
        tool_requires=settings.tool_requires,
        package=recipe.package,
        rules=rules,
        cmake=cmake(schema.CMake(), rules.policy),
        licenses=settings.licenses,
        files=tuple(_extra_file(path, source) for path, source in settings.files.items()),
        smoke=_smoke_commands(settings),
        framework=settings.framework,
        aar=settings.aar,
        ci=settings.ci,
        evidence=settings.evidence,
        emulator=recipe.emulator,
        debug_symbols=settings.debug_symbols,
        library_folder=posixpath.dirname(settings.layout.get("library", "")),
    )
    policies = {
        slice_name: replace(rules.policy, platforms={part.platform: (part.arch,)})
        for slice_name, part in recipe.slices.items()
    }
    slices = tuple(
        replace(
            target,
            name=f"{name}/{slice_name}",
            conan_settings=expanded(recipe.conan_settings, part.conan_settings),
            rules=replace(rules, policy=policies[slice_name]),
            cmake=cmake(part.cmake, policies[slice_name]),
        )
        for slice_name, part in recipe.slices.items()
    )
    return replace(target, slices=slices)


def on_core(target: Target, core: Target) -> Target:
    return replace(target, core=core, cmake=replace(target.cmake, targets=target.cmake.plugins))


def _smoke_commands(settings: schema.Settings) -> Mapping[str, schema.SmokeCommand]:
    if "program" not in settings.layout:
        return MappingProxyType({})
    commands = {}
    for name, command in settings.smoke.items():
        compile_pattern(command.expect or "", regex=True)
        run = tuple(spelled(argument, settings.layout) or argument for argument in command.run)
        for argument in run:
            expand(argument, dict.fromkeys(SMOKE_PLACEHOLDERS, ""))
        commands[name] = replace(command, run=run)
    return MappingProxyType(commands)


def _extra_file(path: str, source: str) -> ExtraFile:
    file = beside(source)
    return ExtraFile(path, read_bytes(file, where(source), MAX_KERNEL_BYTES), os.access(file, os.X_OK))
