"""The names of CPU features, as compilers spell them. Apart from the scanners, which are slow to import."""

# Code that runs, but that the scanner cannot attribute: newer than its tables, or not for user programs.
UNKNOWN = "unknown"

X86_NAMES = """
    sse3 ssse3 sse4.1 sse4.2 sse4a popcnt cx16 sahf movbe lzcnt bmi bmi2 adx tbm
    avx avx2 f16c fma fma4 xop avxvnni avxvnniint8 avxvnniint16 avxifma avxneconvert
    avx512f avx512bw avx512cd avx512dq avx512vl avx512er avx512pf avx512ifma avx512vbmi avx512vbmi2
    avx512vnni avx512bitalg avx512vpopcntdq avx512bf16 avx512fp16 avx512vp2intersect
    amx-tile amx-int8 amx-bf16 amx-fp16 amx-complex
    aes pclmul vaes vpclmulqdq gfni sha sha512 sm3 sm4 rdrnd rdseed rdpid rdtscp fsgsbase
    xsave xsavec xsaveopt rtm pku shstk clflushopt clwb clzero movdiri movdir64b serialize waitpkg mwaitx
    cmpccxadd raoint
"""
ARM64_NAMES = """
    crc aes sha2 sha3 sm4 lse lse128 lor rdm rcpc rcpc2 rcpc3 fp16 fp16fml dotprod i8mm bf16
    fcma jscvt frintts flagm pauth memtag mops cssc sb hbc fp8 lut faminmax sve sve2 sme sme2
"""

# What a scan can report for each architecture, beyond x86-64 with SSE2 and ARMv8.0 with NEON.
CPU_FEATURES = {
    "x86_64": frozenset([*X86_NAMES.split(), UNKNOWN]),
    "arm64": frozenset(ARM64_NAMES.split()),
}
