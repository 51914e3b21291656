// Block layouts of the cache types, and the arithmetic that every backend shares.
#pragma once

#include <stdint.h>

#include "kv-tables.h"

#define KV_TBQ_BLOCK 32

typedef struct {
    uint16_t scale;                        // fp16
    uint8_t  codes[KV_TBQ_BLOCK * 3 / 8];  // code i is bits 3i to 3i+2
} block_tbq3_0;

typedef struct {
    uint16_t scale;                    // fp16
    uint8_t  codes[KV_TBQ_BLOCK / 2];  // byte j holds code j, and code j+16 above it
} block_tbq4_0;

// The orthonormal Walsh-Hadamard transform, which is its own inverse.
// Each pass pairs neighbours and separates sums from differences. Five such passes do the
// arithmetic of butterflies with strides 1 to 16, in a form that compilers vectorise.
static inline void kv_hadamard32(float * x) {
    for (int pass = 0; pass < 5; pass++) {
        float next[KV_TBQ_BLOCK];
        for (int i = 0; i < KV_TBQ_BLOCK / 2; i++) {
            next[i]                    = x[2 * i] + x[2 * i + 1];
            next[i + KV_TBQ_BLOCK / 2] = x[2 * i] - x[2 * i + 1];
        }
        for (int i = 0; i < KV_TBQ_BLOCK; i++) {
            x[i] = next[i];
        }
    }
    for (int i = 0; i < KV_TBQ_BLOCK; i++) {
        x[i] *= 0.1767766952966369f;
    }
}

// Into the basis that the codes are in.
static inline void kv_tbq_rotate(const float * x, float * rotated) {
    for (int i = 0; i < KV_TBQ_BLOCK; i++) {
        rotated[i] = x[i] * kv_tbq_signs[i];
    }
    kv_hadamard32(rotated);
}

static inline void kv_tbq_unrotate(float * x) {
    kv_hadamard32(x);
    for (int i = 0; i < KV_TBQ_BLOCK; i++) {
        x[i] *= kv_tbq_signs[i];
    }
}

// A block's values in the rotated basis.
static inline void kv_tbq3_0_levels(const block_tbq3_0 * block, float scale, float * levels) {
    for (int group = 0; group < KV_TBQ_BLOCK / 8; group++) {
        const uint8_t * bytes = block->codes + 3 * group;
        const uint32_t  bits  = bytes[0] | (uint32_t) bytes[1] << 8 | (uint32_t) bytes[2] << 16;
        for (int i = 0; i < 8; i++) {
            levels[8 * group + i] = scale * kv_tbq3_codebook[bits >> 3 * i & 7];
        }
    }
}

static inline void kv_tbq4_0_levels(const block_tbq4_0 * block, float scale, float * levels) {
    for (int i = 0; i < KV_TBQ_BLOCK / 2; i++) {
        levels[i]                    = scale * kv_tbq4_codebook[block->codes[i] & 15];
        levels[i + KV_TBQ_BLOCK / 2] = scale * kv_tbq4_codebook[block->codes[i] >> 4];
    }
}
