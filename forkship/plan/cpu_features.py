"""The CPU features that a recipe can name, and what each one brings with it, as in compilers."""

from collections.abc import Iterable

from forkship.binaries.features import CPU_FEATURES

_IMPLIES = {
    "x86-64-v2": ["sse4.2", "cx16", "sahf"],
    "x86-64-v3": ["x86-64-v2", "avx2", "f16c", "fma", "bmi", "bmi2", "lzcnt", "movbe"],
    "x86-64-v4": ["x86-64-v3", "avx512bw", "avx512cd", "avx512dq", "avx512vl"],
    "ssse3": ["sse3"],
    "sse4.1": ["ssse3"],
    "sse4.2": ["sse4.1", "popcnt"],
    "avx": ["sse4.2", "xsave"],
    **{name: ["avx"] for name in ("avx2", "f16c", "fma")},
    "avxvnni": ["avx2"],
    **{name: ["avx512f"] for name in CPU_FEATURES["x86_64"] if name.startswith("avx512")},
    "avx512f": ["avx2", "f16c", "fma"],
    "armv8.1-a": ["crc", "lse", "lor", "rdm"],
    "armv8.2-a": ["armv8.1-a"],
    "armv8.3-a": ["armv8.2-a", "rcpc", "fcma", "jscvt", "pauth"],
    "armv8.4-a": ["armv8.3-a", "dotprod", "rcpc2", "flagm"],
    "armv8.5-a": ["armv8.4-a", "frintts", "sb"],
    "armv8.6-a": ["armv8.5-a", "i8mm", "bf16"],
    "fp16fml": ["fp16"],
    "sha3": ["sha2"],
    "sve": ["fp16"],
    "sve2": ["sve"],
    "sme2": ["sme"],
}

FEATURE_NAMES = frozenset(_IMPLIES).union(*CPU_FEATURES.values())


def with_implied(features: Iterable[str]) -> set[str]:
    return {implied for name in features for implied in (name, *with_implied(_IMPLIES.get(name, ())))}
