"""What each of iced-x86's instruction codes means for the CPU floor."""

import re
from functools import cache
from types import ModuleType

from iced_x86 import Code, CpuidFeature, Instruction

from forkship.binaries.features import CPU_FEATURES, UNKNOWN

BASE = """
    INTEL8086 INTEL186 INTEL286 INTEL386 INTEL486 X64 FPU FPU287 FPU387 MMX SSE SSE2 CMOV CX8 FXSR CLFSH
    CPUID TSC SYSCALL MULTIBYTENOP
"""
# Older CPUs take these as no-ops.
HARMLESS = "PAUSE CET_IBT PREFETCHW PREFETCHWT1 PREFETCHITI CLDEMOTE MPX"
# Compilers emit TZCNT for any CPU, as `rep bsf`. RDSSP is a no-op on old CPUs, and guards INCSSP.
HARMLESS_MNEMONICS = ("TZCNT", "RDSSP", "INCSSP")
SPELLINGS = {
    "SSE4_1": "sse4.1",
    "SSE4_2": "sse4.2",
    "BMI1": "bmi",
    "CMPXCHG16B": "cx16",
    "PCLMULQDQ": "pclmul",
    "RDRAND": "rdrnd",
    "CET_SS": "shstk",
    "MONITORX": "mwaitx",
    "HLE_OR_RTM": "rtm",
}
# Valid, but absent from user programs, so a sign that data is being decoded.
SENSELESS = re.compile(r"(IN|OUT)(S[BWD])?_|RETF|IRET|INT1|ENTER|XLAT|STD$|.*(MOFFS|SREG)")


def _names(enumeration: ModuleType) -> dict[int, str]:
    return {value: name for name, value in vars(enumeration).items() if name.isupper()}


CODE_NAMES = _names(Code)
FEATURE_NAMES = _names(CpuidFeature)


def _instruction(code: int) -> Instruction:
    instruction = Instruction()
    instruction.code = code  # type: ignore[assignment]
    return instruction


@cache
def features_of(code: int) -> tuple[str, ...]:
    name = CODE_NAMES[code]
    if code == Code.INVALID:
        return (UNKNOWN,)
    if name.startswith(HARMLESS_MNEMONICS):
        return ()
    if name in ("LAHF", "SAHF"):  # early x86-64 CPUs lack them in 64-bit mode
        return ("sahf",)
    needs = [FEATURE_NAMES[feature] for feature in _instruction(code).cpuid_features()]
    return tuple(_spelling(need) for need in needs if need not in (BASE + HARMLESS).split())


def _spelling(feature: str) -> str:
    name = SPELLINGS.get(feature) or feature.lower().replace("_", "-" if feature.startswith("AMX") else "")
    return name if name in CPU_FEATURES["x86_64"] else UNKNOWN


@cache
def is_senseless(code: int) -> bool:
    name = CODE_NAMES[code]
    return (
        SENSELESS.match(name) is not None
        or UNKNOWN in features_of(code)
        or (_instruction(code).is_privileged and name != "HLT")  # start-up code ends with HLT
    )
