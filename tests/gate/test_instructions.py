import pytest

from tests.binaries.makers import ANDROID, LINUX_ARM64, ONE_FUNCTION, archive, build, build_with_gcc

AVX512 = (
    "#include <immintrin.h>\nvoid f(float *x) { _mm512_storeu_ps(x, _mm512_sqrt_ps(_mm512_loadu_ps(x))); }"
)
AVX2 = "#include <immintrin.h>\nvoid f(__m256i *x) { x[0] = _mm256_mullo_epi32(x[1], x[2]); }"
PDEP = """#include <immintrin.h>
unsigned long f(unsigned long x, unsigned long mask) {
#ifdef __BMI2__
    return _pdep_u64(x, mask);
#endif
    return x & mask;
}"""
I8MM = """void f(void) {
#ifdef __ARM_FEATURE_MATMUL_INT8
    __asm__ volatile("smmla v0.4s, v1.16b, v2.16b");
#endif
}"""
PAGES = "-Wl,-z,max-page-size=16384"


def test_the_builders_cpu_leaks_into_the_release(gate):
    def make(folder, broken):
        source, cpu = (AVX512, "skylake-avx512") if broken else (AVX2, "haswell")
        build_with_gcc(folder / "libf.so", source, "-shared", f"-march={cpu}")

    gate(make, "linux-cpu", "instructions", "avx512f", policy={"floors": {"cpu": ["x86-64-v3"]}})


def test_a_build_without_vectors_still_uses_bmi2(gate):
    def make(folder, broken):
        build_with_gcc(folder / "libf.so", PDEP, "-shared", *["-mbmi2"] * broken)

    gate(make, "linux-cpu", "instructions", "pdep")


@pytest.mark.parametrize("cpu", ["armv8.7-a", "armv8.2-a+i8mm"])
def test_a_compile_time_guard_does_not_protect_an_old_phone(gate, cpu):
    def make(folder, broken):
        build(folder / "libf.so", I8MM, PAGES, f"-march={cpu if broken else 'armv8-a'}", target=ANDROID)

    gate(make, "android-cpu", "instructions", "i8mm")


def test_each_member_of_a_static_archive_is_scanned(gate, tmp_path):
    def make(folder, broken):
        fast = build(
            tmp_path / "fast.o", I8MM, *["-march=armv8.6-a"] * broken, target=LINUX_ARM64, kind="object"
        )
        archive(folder / "libf.a", build(tmp_path / "g.o", "int g;", target=LINUX_ARM64, kind="object"), fast)

    gate(make, "linux-arm64-cpu", "instructions", "libf.a(fast.o)")


def test_each_variant_is_held_to_its_own_floor(gate):
    def make(folder, broken):
        build_with_gcc(folder / "libcpu-x64.so", ONE_FUNCTION, "-shared")
        build_with_gcc(folder / "libcpu-skylakex.so", AVX512, "-shared", "-mavx512f")
        source, flag = (AVX512, "-mavx512f") if broken else (AVX2, "-mavx2")
        build_with_gcc(folder / "libcpu-haswell.so", source, "-shared", flag)

    gate(make, "linux-cpu", "instructions", "the haswell variant")


def test_the_lowest_variant_must_be_there(gate):
    def make(folder, broken):
        build(folder / "libcpu-android_armv8.6_1.so", I8MM, PAGES, "-march=armv8.6-a", target=ANDROID)
        build(folder / f"lib{'other' if broken else 'cpu'}-android_armv8.0_1.so", I8MM, PAGES, target=ANDROID)

    gate(make, "android-cpu", "variants", "android_armv8.6_1")


def test_a_variant_that_is_linked_to_is_not_chosen_at_load(gate):
    def make(folder, broken):
        build_with_gcc(folder / "libcpu-x64.so", ONE_FUNCTION, "-shared")
        build_with_gcc(folder / "libcpu-haswell.so", AVX2, "-shared", "-mavx2")
        flags = [f"-L{folder}", *["-lcpu-haswell"] * broken, "-Wl,-rpath,$ORIGIN"]
        build(folder / "main", "int main(void) { return 0; }", *flags, kind="executable")

    gate(make, "linux-cpu", "instructions", "above the CPU floor")


def test_an_allowance_covers_only_the_functions_that_it_names(gate):
    def make(folder, broken):
        source = AVX2.replace(
            "void f(", f'__attribute__((target("avx2"))) void {"plain" if broken else "guarded_f"}('
        )
        build_with_gcc(folder / "libf.so", source, "-shared")

    allowance = {"features": ["avx2"], "functions": ["guarded_*"], "reason": "It checks first."}
    gate(make, "linux-cpu", "instructions", "in plain", policy={"allowances": {"dispatch": allowance}})


def test_asking_the_cpu_what_it_has_is_allowed(gate):
    def make(folder, broken):
        source = 'int g(void) { return __builtin_cpu_supports("avx2"); }\n' + PDEP
        build_with_gcc(folder / "libf.so", source, "-shared", *["-mbmi2"] * broken)

    gate(make, "linux-cpu", "instructions", "bmi2")
