// QJL1_256: the signs of 256 random projections, and the norm.
#pragma once

#include <assert.h>
#include <math.h>

#include "ggml-impl.h"
#include "kv-codecs.h"
#include "kv-sketch.h"

static inline void qjl1_256_encode(const float * x, block_qjl1_256 * block) {
    float sketch[KV_QJL_SKETCH];
    kv_qjl_rotate(x, sketch);
    for (int byte = 0; byte < KV_QJL_SKETCH / 8; byte++) {
        int signs = 0;
        for (int bit = 0; bit < 8; bit++) {
            signs |= (sketch[8 * byte + bit] > 0.0f) << bit;
        }
        block->signs[byte] = (uint8_t) signs;
    }
    block->norm = GGML_FP32_TO_BF16((float) sqrt(kv_sum_of_squares(x))).bits;
}

static inline void qjl1_256_decode(const block_qjl1_256 * block, float * x) {
    const float norm = GGML_BF16_TO_FP32((ggml_bf16_t) { block->norm });
    float       levels[KV_QJL_SKETCH];
    for (int i = 0; i < KV_QJL_SKETCH; i++) {
        levels[i] = kv_qjl1_256_level(block, norm, i);
    }
    kv_qjl_unrotate(levels, x);
}

static_assert(sizeof(block_qjl1_256) == 34, "wrong block size");
