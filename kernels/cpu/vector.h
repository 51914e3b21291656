// The thin layer that the kernels are written over. Each instruction set provides:
//
//   LANES, Floats, Indices      a vector of floats, and of 32-bit fields
//   splat, load, store          splat_half and load_halves read fp16
//   mul, max, mul_add           mul_add(a, b, c) is a * b + c
//   sums4(a, b, c, d, out)      the sum of each of four vectors
//   fields<Step>(bytes, skip)   lane i starts at bit skip + Step * i. Higher bits are left over.
//                               Each group of eight lanes reads one 32-bit word.
//   top4(fields, factor)        the top four bits of each product
//   Table<N>(values, scale)     8 or 16 scaled values, symmetric about zero; lookup() uses each lane's low bits
//   with_signs(bytes, x)        x where the lane's bit is set, and -x where it is not
#pragma once

#include <cstdint>
#include <cstring>
#include <initializer_list>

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

#if defined(KV_VECTOR_HEADER)  // lets a test bring an instruction set that its CPU lacks
#    include KV_VECTOR_HEADER
#elif defined(__AVX512F__) && defined(__AVX512DQ__)
#    include <immintrin.h>
#    include "vector-avx512.h"
#elif defined(__AVX2__) && defined(__FMA__) && defined(__F16C__)
#    include "vector-avx2.h"
#elif defined(__aarch64__) && defined(__ARM_NEON)
#    include "vector-neon.h"
#else
#    include "vector-portable.h"
#endif
