#pragma once

#include <immintrin.h>

namespace kv {

constexpr int LANES = 16;
using Floats        = __m512;
using Indices       = __m512i;

static KV_INLINE Floats splat(float x) { return _mm512_set1_ps(x); }
static KV_INLINE Floats splat_half(uint16_t x) { return _mm512_cvtph_ps(_mm256_set1_epi16((short) x)); }
static KV_INLINE Floats load(const float * x) { return _mm512_loadu_ps(x); }
static KV_INLINE Floats load_halves(const uint16_t * x) { return _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *) x)); }
static KV_INLINE Floats load_bytes(const int8_t * x) { return _mm512_cvtepi32_ps(_mm512_cvtepi8_epi32(_mm_loadu_si128((const __m128i *) x))); }
static KV_INLINE void   store(float * x, Floats a) { _mm512_storeu_ps(x, a); }
static KV_INLINE Floats add(Floats a, Floats b) { return _mm512_add_ps(a, b); }
static KV_INLINE Floats mul(Floats a, Floats b) { return _mm512_mul_ps(a, b); }
static KV_INLINE Floats max(Floats a, Floats b) { return _mm512_max_ps(a, b); }
static KV_INLINE Floats mul_add(Floats a, Floats b, Floats c) { return _mm512_fmadd_ps(a, b, c); }
static KV_INLINE Floats as_exponent(Floats a) { return _mm512_castsi512_ps(_mm512_slli_epi32(_mm512_castps_si512(a), 23)); }

static KV_INLINE void sums4(Floats a, Floats b, Floats c, Floats d, float * out) {
    const Floats ab  = _mm512_add_ps(_mm512_unpacklo_ps(a, b), _mm512_unpackhi_ps(a, b));
    const Floats cd  = _mm512_add_ps(_mm512_unpacklo_ps(c, d), _mm512_unpackhi_ps(c, d));
    const Floats all = _mm512_add_ps(_mm512_shuffle_ps(ab, cd, 0x44), _mm512_shuffle_ps(ab, cd, 0xEE));
    const __m256 two = _mm256_add_ps(_mm512_castps512_ps256(all), _mm512_extractf32x8_ps(all, 1));
    _mm_storeu_ps(out, _mm_add_ps(_mm256_castps256_ps128(two), _mm256_extractf128_ps(two, 1)));
}

static KV_INLINE float highest(Floats a) { return _mm512_reduce_max_ps(a); }

static KV_INLINE void zip(Floats a, Floats b, Floats & low, Floats & high) {
    low  = _mm512_permutex2var_ps(a, _mm512_setr_epi32(0, 16, 1, 17, 2, 18, 3, 19, 4, 20, 5, 21, 6, 22, 7, 23), b);
    high = _mm512_permutex2var_ps(a, _mm512_setr_epi32(8, 24, 9, 25, 10, 26, 11, 27, 12, 28, 13, 29, 14, 30, 15, 31), b);
}

template <int Step> static KV_INLINE Indices fields(const uint8_t * bytes, int skip) {
    const Indices lanes = _mm512_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7, 0, 1, 2, 3, 4, 5, 6, 7);
    const Indices steps = _mm512_add_epi32(_mm512_mullo_epi32(lanes, _mm512_set1_epi32(Step)), _mm512_set1_epi32(skip));
    const Indices words = _mm512_mask_set1_epi32(_mm512_set1_epi32((int) word_at(bytes)), 0xFF00, (int) word_at(bytes + Step));
    return _mm512_srlv_epi32(words, steps);
}

static KV_INLINE Indices top4(Indices a, uint32_t factor) {
    return _mm512_srli_epi32(_mm512_mullo_epi32(a, _mm512_set1_epi32((int) factor)), 28);
}

// Eight values are held twice, so that a leftover fourth bit does not matter.
template <int N> struct Table {
    Floats all;

    KV_INLINE Table(const float * values, Floats scale) :
        all(mul(N == 16 ? load(values) : _mm512_broadcast_f32x8(_mm256_loadu_ps(values)), scale)) {}

    KV_INLINE Floats lookup(Indices i) const { return _mm512_permutexvar_ps(i, all); }
};

static KV_INLINE Floats with_signs(const uint8_t * bytes, Floats x) {
    return _mm512_mask_blend_ps((__mmask16) (bytes[0] | bytes[1] << 8), _mm512_xor_ps(x, splat(-0.0f)), x);
}

}  // namespace kv
