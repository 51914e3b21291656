// TBQ3_0 and TBQ4_0: rotate 32 values, scale them to unit variance, and keep the nearest level of each.
#pragma once

#include <assert.h>
#include <math.h>

#include "ggml-impl.h"
#include "kv-codecs.h"

// Returns the block's scale, as fp16.
static inline uint16_t tbq_choose_codes(const float * x, const float * codebook, int levels, int * codes) {
    float rotated[KV_TBQ_BLOCK];
    kv_tbq_rotate(x, rotated);

    float squares = 0.0f;
    for (int i = 0; i < KV_TBQ_BLOCK; i++) {
        const float square = rotated[i] * rotated[i];  // apart, so that no CPU fuses it and rounds otherwise
        squares += square;
        codes[i] = 0;
    }
    const float scale = sqrtf(squares / KV_TBQ_BLOCK);
    if (scale == 0.0f) {
        return 0;
    }

    const float inverse = 1.0f / scale;
    for (int level = 1; level < levels; level++) {
        for (int i = 0; i < KV_TBQ_BLOCK; i++) {
            const float value = rotated[i] * inverse;
            codes[i] += value - codebook[level - 1] > codebook[level] - value;  // a tie stays below
        }
    }
    return GGML_FP32_TO_FP16(scale);
}

static inline void tbq3_0_encode(const float * x, block_tbq3_0 * block) {
    int codes[KV_TBQ_BLOCK];
    block->scale = tbq_choose_codes(x, kv_tbq3_codebook, 8, codes);
    for (int group = 0; group < KV_TBQ_BLOCK / 8; group++) {
        uint32_t bits = 0;
        for (int i = 0; i < 8; i++) {
            bits |= (uint32_t) codes[8 * group + i] << 3 * i;
        }
        for (int byte = 0; byte < 3; byte++) {
            block->codes[3 * group + byte] = (uint8_t) (bits >> 8 * byte);
        }
    }
}

static inline void tbq4_0_encode(const float * x, block_tbq4_0 * block) {
    int codes[KV_TBQ_BLOCK];
    block->scale = tbq_choose_codes(x, kv_tbq4_codebook, 16, codes);
    for (int i = 0; i < KV_TBQ_BLOCK / 2; i++) {
        block->codes[i] = (uint8_t) (codes[i] | codes[i + KV_TBQ_BLOCK / 2] << 4);
    }
}

static inline void tbq3_0_decode(const block_tbq3_0 * block, float * x) {
    const float scale = GGML_FP16_TO_FP32(block->scale);
    float       levels[KV_TBQ_BLOCK];
    for (int i = 0; i < KV_TBQ_BLOCK; i++) {
        levels[i] = kv_tbq3_0_level(block, scale, i);
    }
    kv_tbq_unrotate(levels, x);
}

static inline void tbq4_0_decode(const block_tbq4_0 * block, float * x) {
    const float scale = GGML_FP16_TO_FP32(block->scale);
    float       levels[KV_TBQ_BLOCK];
    for (int i = 0; i < KV_TBQ_BLOCK; i++) {
        levels[i] = kv_tbq4_0_level(block, scale, i);
    }
    kv_tbq_unrotate(levels, x);
}

static_assert(sizeof(block_tbq3_0) == 14, "wrong block size");
static_assert(sizeof(block_tbq4_0) == 18, "wrong block size");
