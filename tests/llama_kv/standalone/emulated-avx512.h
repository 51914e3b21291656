// The AVX-512 vector layer on an AVX2 machine, through SIMDe.
#pragma once

#include <immintrin.h>

#define SIMDE_ENABLE_NATIVE_ALIASES
#include <simde/x86/avx512.h>

#define __m512  simde__m512
#define __m512i simde__m512i

// Two that SIMDe lacks.
#undef _mm512_cvtph_ps
static inline __m512 emulated_cvtph_ps(__m256i halves) {
    float floats[16];
    _mm256_storeu_ps(floats, _mm256_cvtph_ps(_mm256_castsi256_si128(halves)));
    _mm256_storeu_ps(floats + 8, _mm256_cvtph_ps(_mm256_extracti128_si256(halves, 1)));
    return _mm512_loadu_ps(floats);
}
#define _mm512_cvtph_ps emulated_cvtph_ps

#undef _mm512_extractf32x8_ps
#define _mm512_extractf32x8_ps(a, half) _mm256_castpd_ps(_mm512_extractf64x4_pd(_mm512_castps_pd(a), half))

#include "llama-kv/vector-avx512.h"
