import random

import pytest

from forkship.binaries import CPU_FEATURES, read_binaries, scan_instructions
from tests.binaries import makers
from tests.binaries.makers import LINUX, LINUX_ARM64, build, build_with_gcc, run_tool
from tests.binaries.oracles import count_instructions

X86 = {
    "sse3": "haddps %xmm0, %xmm1",
    "ssse3": "pshufb %xmm0, %xmm1",
    "sse4.1": "pmulld %xmm0, %xmm1",
    "sse4.2": "crc32l %eax, %ecx",
    "popcnt": "popcnt %eax, %ecx",
    "lzcnt": "lzcnt %eax, %ecx",
    "movbe": "movbe (%rax), %ecx",
    "bmi": "andn %eax, %ecx, %edx",
    "bmi2": "pdep %rax, %rcx, %rdx",
    "avx": "vaddps %xmm0, %xmm1, %xmm2",
    "avx2": "vpaddd %ymm0, %ymm1, %ymm2",
    "f16c": "vcvtph2ps %xmm0, %ymm1",
    "fma": "vfmadd231ps %ymm0, %ymm1, %ymm2",
    "avxvnni": "{vex} vpdpbusd %ymm0, %ymm1, %ymm2",
    "avx512f": "vaddps %zmm0, %zmm1, %zmm2",
    "avx512bw avx512vl": "vpaddb %ymm16, %ymm1, %ymm2",
    "avx512vnni": "vpdpbusd %zmm0, %zmm1, %zmm2",
    "avx512bf16 avx512f": "vdpbf16ps %zmm0, %zmm1, %zmm2",
    "amx-tile": "tilerelease",
    "amx-int8": "tdpbssd %tmm0, %tmm1, %tmm2",
    "unknown": "add %r16, %r17",
    "": "endbr64; pause; prefetchw (%rax); prefetcht0 (%rax); rep bsf %eax, %ecx; rdsspq %rax; cpuid",
}
ARM64 = {
    "dotprod": "sdot v0.4s, v1.16b, v2.16b",
    "i8mm": "smmla v0.4s, v1.16b, v2.16b",
    "fp16": "fmla v0.8h, v1.8h, v2.8h",
    "bf16": "bfdot v0.4s, v1.8h, v2.8h",
    "sve": "ptrue p0.b",
    "i8mm sve": "smmla z0.s, z1.b, z2.b",
    "sve2": "smullb z0.s, z1.h, z2.h",
    "sme": "smstart",
    "lse": "ldaddal w0, w1, [x2]",
    "rcpc": "ldapr w0, [x1]",
    "crc": "crc32b w0, w1, w2",
    "pauth": "retaa",
    "": "paciasp\n bti c\n autiasp\n fcvt s0, h0\n fcvtl v0.4s, v1.4h\n ldaxr w0, [x1]",
}
ALL_ARM64 = "-march=armv9-a+i8mm+bf16+sme"
FAST_AND_SLOW = """
__attribute__((target("bmi2"), noinline)) long fast(long a, long b) { return __builtin_ia32_pdep_di(a, b); }
long slow(long a) { return a + 1; }
"""


def features(file):
    (scan,) = scan_instructions(file, file.name)
    assert scan.scanned
    return scan.features


def assemble(folder, target, functions, *flags):
    source = "".join(
        f".globl {name}\n.type {name},%function\n{name}:\n{code}\n" for name, code in functions.items()
    )
    return build(folder / "f.so", source, *flags, target=target, language="assembler")


@pytest.mark.parametrize(
    ("arch", "target", "examples", "flags"),
    [("x86_64", LINUX, X86, []), ("arm64", LINUX_ARM64, ARM64, [ALL_ARM64])],
)
def test_each_feature_by_name(tmp_path, arch, target, examples, flags):
    functions = {f"f{index}": f"{code}\nret" for index, code in enumerate(examples.values())}
    found = features(assemble(tmp_path, target, functions, *flags))
    by_function = [
        " ".join(feature for feature, uses in found.items() if name in [use.function for use in uses])
        for name in functions
    ]
    assert by_function == list(examples)
    assert set(found) <= CPU_FEATURES[arch]


@pytest.mark.parametrize("kind", ["object", "library"])
@pytest.mark.parametrize("target", [LINUX, makers.MACOS_X86, makers.WINDOWS])
def test_function_count_and_example(tmp_path, target, kind):
    flags = ["-Wl,-export:fast,-export:slow"] if (target, kind) == (makers.WINDOWS, "library") else []
    found = features(
        build(tmp_path / "f", FAST_AND_SLOW.replace("long", "long long"), *flags, target=target, kind=kind)
    )
    assert {name: [(use.function, use.count) for use in uses] for name, uses in found.items()} == {
        "bmi2": [("fast", 1)]
    }
    assert found["bmi2"][0].example.startswith("pdep r")


def test_count_and_address_agree_with_objdump(tmp_path):
    source = "void f(float *restrict a, float *b, int n) { for (int i = 0; i < n; i++) a[i] += b[i] * b[i]; }"
    file = build(tmp_path / "f.so", source, "-O3", "-march=haswell")
    (use,) = features(file)["fma"]
    assert use.count == count_instructions(file, r"vfmadd\w+") > 1
    listing = run_tool("llvm-objdump-19", "-d", "--no-show-raw-insn", f"--start-address={use.address}", file)
    assert listing.split(f"{use.address:x}:")[1].split()[0] == use.example.split()[0]


@pytest.mark.parametrize("stripping", ["--strip-all", "--strip-sections"])
def test_stripped_code_is_not_blamed_on_its_neighbour(tmp_path, stripping):
    source = FAST_AND_SLOW.replace("__attribute__((", "static __attribute__((used, ")
    file = build_with_gcc(tmp_path / "f.so", "int first(void) { return 1; }" + source, "-shared", "-O0")
    run_tool("llvm-objcopy-19", stripping, file)
    assert {name: [use.function for use in uses] for name, uses in features(file).items()} == {"bmi2": [None]}


def test_baseline_program_is_clean(tmp_path):
    source = "int main(int n, char **v) { return __builtin_ctz(n) + __builtin_clz(n); }"
    assert features(build_with_gcc(tmp_path / "main", source, "-O2", "-fcf-protection")) == {}


@pytest.mark.parametrize(("target", "feature"), [(LINUX, "avx2"), (LINUX_ARM64, "dotprod")])
def test_tables_among_code_are_not_instructions(tmp_path, target, feature):
    draw = random.Random(1)
    code = (X86 | ARM64)[feature]
    directive, flags = (".long", []) if target == LINUX else (".inst", [ALL_ARM64])
    tables = [", ".join(str(draw.getrandbits(32)) for _ in range(256)) for _ in range(20)]
    functions = {f"f{index}": f"{code}\nret\n{directive} {table}" for index, table in enumerate(tables)}
    found = features(assemble(tmp_path, target, functions, *flags))
    assert {name: sum(use.count for use in uses) for name, uses in found.items()} == {feature: len(tables)}


def test_x86_code_after_inline_data_is_found(tmp_path):
    code = f"jmp 1f\n.byte 0x06, 0x48, 0xb8\n1: {X86['avx2']}\nret\n.zero 8"
    assert list(features(assemble(tmp_path, LINUX, {"f": code}))) == ["avx2"]


@pytest.mark.parametrize(
    "code",
    [
        "ldr x0, =0x04a0000004a00000\nret\n.ltorg",
        "adr x9, 1f\nldrsb x8, [x9, w8, uxtw]\nret\n1: .long 0xa5a5a5a5",
        "ldrb w16, [x16, #8]\ncbz w16, 1f\nldaddal w0, w0, [x1]\n1: ret",
    ],
    ids=["literal pool", "jump table", "guarded atomic"],
)
def test_harmless_arm64_words_in_a_stripped_library(tmp_path, code):
    assert features(assemble(tmp_path, LINUX_ARM64, {"f": code}, ALL_ARM64, "-s")) == {}


def test_scans_match_the_entries_of_read_binaries(tmp_path):
    members = [
        build(tmp_path / "fast.o", FAST_AND_SLOW, kind="object"),
        build(tmp_path / "old.o", target="i686-linux-gnu", kind="object"),
    ]
    file = makers.archive(tmp_path / "lib.a", *members)
    scans = scan_instructions(file, "lib.a")
    assert [scan.member for scan in scans] == [binary.member for binary in read_binaries(file, "lib.a")]
    assert [(scan.scanned, list(scan.features)) for scan in scans] == [(True, ["bmi2"]), (False, [])]
