#pragma once

#include <immintrin.h>

namespace kv {

constexpr int LANES = 8;
using Floats        = __m256;
using Indices       = __m256i;

static KV_INLINE Floats splat(float x) { return _mm256_set1_ps(x); }
static KV_INLINE Floats splat_half(uint16_t x) { return _mm256_cvtph_ps(_mm_set1_epi16((short) x)); }
static KV_INLINE Floats load(const float * x) { return _mm256_loadu_ps(x); }
static KV_INLINE Floats load_halves(const uint16_t * x) { return _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *) x)); }
static KV_INLINE Floats load_bytes(const int8_t * x) { return _mm256_cvtepi32_ps(_mm256_cvtepi8_epi32(_mm_loadl_epi64((const __m128i *) x))); }
static KV_INLINE void   store(float * x, Floats a) { _mm256_storeu_ps(x, a); }
static KV_INLINE Floats add(Floats a, Floats b) { return _mm256_add_ps(a, b); }
static KV_INLINE Floats mul(Floats a, Floats b) { return _mm256_mul_ps(a, b); }
static KV_INLINE Floats max(Floats a, Floats b) { return _mm256_max_ps(a, b); }
static KV_INLINE Floats mul_add(Floats a, Floats b, Floats c) { return _mm256_fmadd_ps(a, b, c); }
static KV_INLINE Floats as_exponent(Floats a) { return _mm256_castsi256_ps(_mm256_slli_epi32(_mm256_castps_si256(a), 23)); }

static KV_INLINE void sums4(Floats a, Floats b, Floats c, Floats d, float * out) {
    const Floats ab  = _mm256_add_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b));
    const Floats cd  = _mm256_add_ps(_mm256_unpacklo_ps(c, d), _mm256_unpackhi_ps(c, d));
    const Floats all = _mm256_add_ps(_mm256_shuffle_ps(ab, cd, 0x44), _mm256_shuffle_ps(ab, cd, 0xEE));
    _mm_storeu_ps(out, _mm_add_ps(_mm256_castps256_ps128(all), _mm256_extractf128_ps(all, 1)));
}

static KV_INLINE float highest(Floats a) {
    const __m128 four = _mm_max_ps(_mm256_castps256_ps128(a), _mm256_extractf128_ps(a, 1));
    const __m128 two  = _mm_max_ps(four, _mm_movehl_ps(four, four));
    return _mm_cvtss_f32(_mm_max_ss(two, _mm_movehdup_ps(two)));
}

static KV_INLINE void zip(Floats a, Floats b, Floats & low, Floats & high) {
    low  = _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x20);
    high = _mm256_permute2f128_ps(_mm256_unpacklo_ps(a, b), _mm256_unpackhi_ps(a, b), 0x31);
}

template <int Step> static KV_INLINE Indices fields(const uint8_t * bytes, int skip) {
    const Indices steps = _mm256_setr_epi32(0, Step, 2 * Step, 3 * Step, 4 * Step, 5 * Step, 6 * Step, 7 * Step);
    return _mm256_srlv_epi32(_mm256_set1_epi32((int) word_at(bytes)), _mm256_add_epi32(steps, _mm256_set1_epi32(skip)));
}

static KV_INLINE Indices top4(Indices a, uint32_t factor) {
    return _mm256_srli_epi32(_mm256_mullo_epi32(a, _mm256_set1_epi32((int) factor)), 28);
}

template <int N> struct Table;

template <> struct Table<8> {
    Floats all;

    KV_INLINE Table(const float * values, Floats scale) : all(mul(load(values), scale)) {}

    KV_INLINE Floats lookup(Indices i) const { return _mm256_permutevar8x32_ps(all, i); }
};

// Two registers for each block would not fit. The table is symmetric about zero, so one holds the lower half.
template <> struct Table<16> {
    Floats lower;

    KV_INLINE Table(const float * values, Floats scale) : lower(mul(load(values), scale)) {}

    KV_INLINE Floats lookup(Indices i) const {
        const Indices is_upper = _mm256_srai_epi32(_mm256_slli_epi32(i, 28), 31);
        const Floats  mirrored = _mm256_permutevar8x32_ps(lower, _mm256_xor_si256(i, is_upper));
        return _mm256_xor_ps(mirrored, _mm256_castsi256_ps(_mm256_slli_epi32(is_upper, 31)));
    }
};

static KV_INLINE Floats with_signs(const uint8_t * bytes, Floats x) {
    return _mm256_xor_ps(x, _mm256_load_ps((const float *) sign_flips.masks[*bytes]));
}

}  // namespace kv
