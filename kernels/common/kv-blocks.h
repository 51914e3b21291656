// Block layouts of the cache types, and the arithmetic that every backend shares.
//
// Each type stores *levels* in a basis of its own. With `rotate` and `unrotate` for that basis,
//   decoded = unrotate(levels)      and      query . decoded = rotate(query) . levels
// so attention rotates each query once, sums values in that basis, and unrotates once.
// The caller converts a block's 16-bit scale, since each backend has its own way to.
#pragma once

#include "kv-platform.h"
#include "kv-tables.h"

#define KV_TBQ_BLOCK  32
#define KV_HEAD       128  // values in a block of the other types
#define KV_QJL_SKETCH 256

#define KV_QJL_FACTOR     (1.2533141373155003f / KV_QJL_SKETCH)  // sqrt(pi/2) over the sketch's size
#define KV_POLAR_FACTOR   (1.0f / KV_HEAD)
#define KV_POLAR_RESIDUAL 0.044194173824159216f  // 0.5 / sqrt(128)

typedef struct {
    uint16_t scale;                        // fp16
    uint8_t  codes[KV_TBQ_BLOCK * 3 / 8];  // code i is bits 3i to 3i+2
} block_tbq3_0;

typedef struct {
    uint16_t scale;                    // fp16
    uint8_t  codes[KV_TBQ_BLOCK / 2];  // byte j holds code j, and code j+16 above it
} block_tbq4_0;

typedef struct {
    uint16_t scale;       // fp16
    uint8_t  stream[50];  // the state of value i is bits 3i to 3i+8; the last ten bits are zero
} block_tbq3_tcq;

typedef struct {
    uint8_t  signs[KV_QJL_SKETCH / 8];
    uint16_t norm;  // bf16
} block_qjl1_256;

typedef struct {
    uint16_t norm;                // fp16
    uint8_t  codes[KV_HEAD / 2];  // byte j holds code 2j, and code 2j+1 above it
    uint8_t  residual[16];        // bit 0 is the residual's sign; the rest is zero
} block_q4_polar;

// The Walsh-Hadamard transform of n values (at most KV_HEAD), times `factor`.
// Each pass pairs neighbours and separates sums from differences. That does the arithmetic of
// butterflies with strides 1, 2, 4 and so on, in a form that compilers vectorise.
KV_FUNCTION void kv_hadamard(KV_OWN float * x, int n, float factor) {
    for (int done = 1; done < n; done *= 2) {
        float next[KV_HEAD];
        for (int i = 0; i < n / 2; i++) {
            next[i]         = x[2 * i] + x[2 * i + 1];
            next[i + n / 2] = x[2 * i] - x[2 * i + 1];
        }
        for (int i = 0; i < n; i++) {
            x[i] = next[i];
        }
    }
    for (int i = 0; i < n; i++) {
        x[i] *= factor;
    }
}

// A field of at most 9 bits. It reads no byte that the field does not touch.
KV_FUNCTION uint32_t kv_bits(KV_CACHE const uint8_t * bytes, int first, int count) {
    const uint32_t pair = bytes[first / 8] | (uint32_t) bytes[(first + count - 1) / 8] << 8;
    return pair >> first % 8 & ((1u << count) - 1);
}

// TBQ3_0 and TBQ4_0

KV_FUNCTION void kv_tbq_rotate(KV_OWN const float * x, KV_OWN float * rotated) {
    for (int i = 0; i < KV_TBQ_BLOCK; i++) {
        rotated[i] = x[i] * kv_tbq_signs[i];
    }
    kv_hadamard(rotated, KV_TBQ_BLOCK, 0.1767766952966369f);
}

KV_FUNCTION void kv_tbq_unrotate(KV_OWN const float * levels, KV_OWN float * x) {
    for (int i = 0; i < KV_TBQ_BLOCK; i++) {
        x[i] = levels[i];
    }
    kv_hadamard(x, KV_TBQ_BLOCK, 0.1767766952966369f);
    for (int i = 0; i < KV_TBQ_BLOCK; i++) {
        x[i] *= kv_tbq_signs[i];
    }
}

KV_FUNCTION float kv_tbq3_0_level(KV_CACHE const block_tbq3_0 * block, float scale, int i) {
    return scale * kv_tbq3_codebook[kv_bits(block->codes, 3 * i, 3)];
}

KV_FUNCTION float kv_tbq4_0_level(KV_CACHE const block_tbq4_0 * block, float scale, int i) {
    return scale * kv_tbq4_codebook[block->codes[i % 16] >> 4 * (i / 16) & 15];
}

// TBQ3_TCQ

KV_FUNCTION void kv_tcq_rotate(KV_OWN const float * x, KV_OWN float * rotated) {
    for (int i = 0; i < KV_HEAD; i++) {
        rotated[i] = x[i] * kv_tcq_signs[i];
    }
    kv_hadamard(rotated, KV_HEAD, 0.08838834764831845f);
    for (int i = 0; i < KV_HEAD; i++) {
        rotated[i] *= kv_tcq_signs[KV_HEAD + i];
    }
}

KV_FUNCTION void kv_tcq_unrotate(KV_OWN const float * levels, KV_OWN float * x) {
    for (int i = 0; i < KV_HEAD; i++) {
        x[i] = levels[i] * kv_tcq_signs[KV_HEAD + i];
    }
    kv_hadamard(x, KV_HEAD, 0.08838834764831845f);
    for (int i = 0; i < KV_HEAD; i++) {
        x[i] *= kv_tcq_signs[i];
    }
}

// The 512 states share 16 levels through a multiplicative hash, so decoding needs no gather.
KV_FUNCTION float kv_tcq_codebook(uint32_t state) {
    return kv_tcq_levels[state * kv_tcq_multiplier[0] >> 5 & 15];
}

KV_FUNCTION float kv_tbq3_tcq_level(KV_CACHE const block_tbq3_tcq * block, float scale, int i) {
    return scale * kv_tcq_codebook(kv_bits(block->stream, 3 * i, 9));
}

// QJL1_256. Its rotation is a projection, in kv-sketch.h.

KV_FUNCTION float kv_qjl1_256_level(KV_CACHE const block_qjl1_256 * block, float norm, int i) {
    return (kv_bits(block->signs, i, 1) ? norm : -norm) * KV_QJL_FACTOR;
}

// Q4_POLAR. Its rotation is unnormalised, and also serves to unrotate.

KV_FUNCTION void kv_polar_rotate(KV_OWN const float * x, KV_OWN float * rotated) {
    for (int i = 0; i < KV_HEAD; i++) {
        rotated[i] = x[i];
    }
    kv_hadamard(rotated, KV_HEAD, 1.0f);
}

KV_FUNCTION float kv_q4_polar_level(KV_CACHE const block_q4_polar * block, float norm, int i) {
    return norm * KV_POLAR_FACTOR * kv_polar_centroids[kv_bits(block->codes, 4 * i, 4)];
}

// With `use_qjl`, level i also gets this times kv_polar_signs[i].
KV_FUNCTION float kv_q4_polar_residual(KV_CACHE const block_q4_polar * block, float norm) {
    return (block->residual[0] & 1 ? norm : -norm) * KV_POLAR_FACTOR * KV_POLAR_RESIDUAL;
}
