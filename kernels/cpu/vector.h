// The thin layer that the kernels are written over. Each instruction set provides:
//
//   LANES, Floats, Indices      a vector of floats, and of 32-bit fields
//   splat, load, store          splat_half and load_halves read fp16, and load_bytes signed bytes
//   add, mul, max, mul_add      mul_add(a, b, c) is a * b + c; max(a, NaN) is NaN
//   as_exponent(a)              the float whose exponent field is a's low eight bits, if the ninth is clear
//   sums4(a, b, c, d, out)      the sum of each of four vectors
//   highest(a)                  the highest lane
//   zip(a, b, low, high)        a[0], b[0], a[1], b[1] and so on
//   fields<Step>(bytes, skip)   lane i starts at bit skip + Step * i. Higher bits are left over.
//                               Each group of eight lanes reads one 32-bit word.
//   top4(fields, factor)        the top four bits of each product
//   Table<N>(values, scale)     8 or 16 scaled values, symmetric about zero; lookup() uses each lane's low bits
//   with_signs(bytes, x)        x where the lane's bit is set, and -x where it is not
#pragma once

#include <algorithm>
#include <cstdint>
#include <cstring>

#define KV_INLINE inline __attribute__((always_inline))

namespace kv {

static KV_INLINE uint32_t word_at(const uint8_t * bytes) {
    uint32_t word;
    memcpy(&word, bytes, sizeof(word));
    return word;
}

// For each byte, what to XOR into eight floats to negate those whose bit is clear.
struct SignFlips {
    alignas(32) uint32_t masks[256][8] = {};

    constexpr SignFlips() {
        for (int i = 0; i < 256 * 8; i++) {
            masks[i / 8][i % 8] = i / 8 >> i % 8 & 1 ? 0 : 0x80000000u;
        }
    }
};

static constexpr SignFlips sign_flips;

}  // namespace kv

#if defined(__AVX512F__) && defined(__AVX512DQ__)
#    include "vector-avx512.h"
#elif defined(__AVX2__) && defined(__FMA__) && defined(__F16C__)
#    include "vector-avx2.h"
#elif defined(__aarch64__) && defined(__ARM_NEON)
#    include "vector-neon.h"
#else
#    include "vector-portable.h"
#endif

namespace kv {

// Zipping the first half of the rows with the second, once for each bit of a lane's number.
static KV_INLINE void transpose(Floats (&rows)[LANES]) {
#pragma GCC unroll 4
    for (int done = 1; done < LANES; done *= 2) {
        Floats zipped[LANES];
        for (int i = 0; i < LANES / 2; i++) {
            zip(rows[i], rows[i + LANES / 2], zipped[2 * i], zipped[2 * i + 1]);
        }
        std::copy_n(zipped, LANES, rows);
    }
}

// e^x for x <= 0. Below -88 it is zero, where a denormal would slow every product that used it.
static KV_INLINE Floats exp_of_negative(Floats x) {
    constexpr float ROUNDER = 0x1.8p23f + 127;  // Adding it leaves the biased whole part in the low bits.
    const Floats    power   = max(splat(-127.0f), mul(x, splat(1.44269504f)));
    const Floats    rounded = add(power, splat(ROUNDER));
    const Floats    rest    = add(power, mul_add(rounded, splat(-1.0f), splat(ROUNDER)));
    Floats          sum     = splat(0.00132647272f);
    for (const float coefficient : { 0.00967151281f, 0.0555073374f, 0.240222421f, 0.693146978f, 1.0f }) {  // 2^rest, to 1e-7
        sum = mul_add(sum, rest, splat(coefficient));
    }
    return mul(sum, as_exponent(rounded));
}

}  // namespace kv
