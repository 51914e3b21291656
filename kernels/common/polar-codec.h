// Q4_POLAR: the norm, the Hadamard transform of the unit vector in 4 bits a value, and one residual sign.
#pragma once

#include <assert.h>
#include <math.h>
#include <string.h>

#include "ggml-impl.h"
#include "kv-codecs.h"

static inline void q4_polar_encode(const float * x, block_q4_polar * block) {
    const float norm    = (float) sqrt(kv_sum_of_squares(x));
    const float inverse = norm > 1e-10f ? 1.0f / norm : 0.0f;
    float       rotated[KV_HEAD];
    for (int i = 0; i < KV_HEAD; i++) {
        rotated[i] = x[i] * inverse;
    }
    kv_hadamard(rotated, KV_HEAD, 1.0f);

    int codes[KV_HEAD] = { 0 };
    for (int boundary = 0; boundary < 15; boundary++) {
        for (int i = 0; i < KV_HEAD; i++) {
            codes[i] += kv_polar_boundaries[boundary] < rotated[i];
        }
    }
    float residual = 0.0f;
    for (int i = 0; i < KV_HEAD; i++) {
        residual += (rotated[i] - kv_polar_centroids[codes[i]]) * kv_polar_signs[i];
    }

    memset(block, 0, sizeof(*block));
    block->norm        = GGML_FP32_TO_FP16(norm);
    block->residual[0] = residual >= 0.0f;
    for (int i = 0; i < KV_HEAD / 2; i++) {
        block->codes[i] = (uint8_t) (codes[2 * i] | codes[2 * i + 1] << 4);
    }
}

// Without the residual, which only the score op can ask for.
static inline void q4_polar_decode(const block_q4_polar * block, float * x) {
    const float norm = GGML_FP16_TO_FP32(block->norm);
    float       levels[KV_HEAD];
    for (int i = 0; i < KV_HEAD; i++) {
        levels[i] = kv_q4_polar_level(block, norm, i);
    }
    kv_polar_rotate(levels, x);
}

static_assert(sizeof(block_q4_polar) == 82, "wrong block size");
