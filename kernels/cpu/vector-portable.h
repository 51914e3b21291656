// The compiler's generic vectors, which it lowers to whatever the CPU has.
#pragma once

#include "simd-mappings.h"

#pragma GCC diagnostic ignored "-Wpsabi"  // Every function here is inlined, so there is no ABI to change.

namespace kv {

constexpr int LANES = 8;
typedef float    Floats __attribute__((vector_size(32)));
typedef uint32_t Indices __attribute__((vector_size(32)));

template <typename Lane> static KV_INLINE Floats each_lane(Lane lane) {
    return Floats{ lane(0), lane(1), lane(2), lane(3), lane(4), lane(5), lane(6), lane(7) };
}

static KV_INLINE Floats splat(float x) { return each_lane([&](int) { return x; }); }
static KV_INLINE Floats splat_half(uint16_t x) { return splat(GGML_CPU_FP16_TO_FP32(x)); }
static KV_INLINE Floats load(const float * x) { return each_lane([&](int i) { return x[i]; }); }
static KV_INLINE Floats load_halves(const uint16_t * x) { return each_lane([&](int i) { return GGML_CPU_FP16_TO_FP32(x[i]); }); }
static KV_INLINE Floats load_bytes(const int8_t * x) { return each_lane([&](int i) { return (float) x[i]; }); }
static KV_INLINE void   store(float * x, Floats a) { memcpy(x, &a, sizeof(a)); }
static KV_INLINE Floats add(Floats a, Floats b) { return a + b; }
static KV_INLINE Floats mul(Floats a, Floats b) { return a * b; }
static KV_INLINE Floats max(Floats a, Floats b) { return each_lane([&](int i) { return a[i] > b[i] ? a[i] : b[i]; }); }
static KV_INLINE Floats mul_add(Floats a, Floats b, Floats c) { return a * b + c; }
static KV_INLINE Floats as_exponent(Floats a) { return (Floats) ((Indices) a << 23); }

static KV_INLINE void sums4(Floats a, Floats b, Floats c, Floats d, float * out) {
    for (const Floats & x : { a, b, c, d }) {
        *out++ = ((x[0] + x[4]) + (x[2] + x[6])) + ((x[1] + x[5]) + (x[3] + x[7]));
    }
}

static KV_INLINE float highest(Floats a) { return std::max({ a[0], a[1], a[2], a[3], a[4], a[5], a[6], a[7] }); }

static KV_INLINE void zip(Floats a, Floats b, Floats & low, Floats & high) {
    low  = each_lane([&](int i) { return (i % 2 ? b : a)[i / 2]; });
    high = each_lane([&](int i) { return (i % 2 ? b : a)[i / 2 + LANES / 2]; });
}

template <int Step> static KV_INLINE Indices fields(const uint8_t * bytes, int skip) {
    return word_at(bytes) >> (Indices{ 0, 1, 2, 3, 4, 5, 6, 7 } * Step + (uint32_t) skip);
}

static KV_INLINE Indices top4(Indices a, uint32_t factor) { return a * factor >> 28; }

template <int N> struct Table {
    const float * values;
    Floats        scale;

    KV_INLINE Table(const float * values, Floats scale) : values(values), scale(scale) {}

    KV_INLINE Floats lookup(Indices i) const { return each_lane([&](int lane) { return values[i[lane] % N]; }) * scale; }
};

static KV_INLINE Floats with_signs(const uint8_t * bytes, Floats x) {
    Indices flips;
    memcpy(&flips, sign_flips.masks[*bytes], sizeof(flips));
    return (Floats) ((Indices) x ^ flips);
}

}  // namespace kv
