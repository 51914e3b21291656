// Attention with the reference codecs and no tricks, for the smoke program and ggml's reference mode.
#include <math.h>
#include <stdlib.h>

#include "ggml-impl.h"
#include "kv-codecs.h"
#include "kv-ops.h"

// One KV head's keys and values, decoded, and room for one query's scores.
struct plain_head {
    int64_t key_size, value_size;
    float * keys, * values, * scores;
};

// The key in the basis that the queries are in.
static void plain_key(const struct kv_attention * a, const void * row, float * key) {
    if (a->keys->type == GGML_TYPE_QJL1_256 && a->queries_are_rotated) {
        const block_qjl1_256 * block = row;
        for (int i = 0; i < KV_QJL_SKETCH; i++) {
            key[i] = kv_qjl1_256_level(block, GGML_BF16_TO_FP32((ggml_bf16_t) { block->norm }), i);
        }
    } else if (a->queries_are_rotated || a->polar_residual) {
        const block_q4_polar * block    = row;
        const float            norm     = GGML_FP16_TO_FP32(block->norm);
        const float            residual = a->polar_residual ? kv_q4_polar_residual(block, norm) : 0.0f;
        for (int i = 0; i < KV_HEAD; i++) {
            key[i] = kv_q4_polar_level(block, norm, i) + residual * kv_polar_signs[i];
        }
        if (!a->queries_are_rotated) {
            kv_hadamard(key, KV_HEAD, 1.0f);
        }
    } else {
        ggml_get_type_traits(a->keys->type)->to_float(row, key, a->keys->ne[0]);
    }
}

static void plain_decode(const struct kv_attention * a, int64_t head, int64_t sequence, const struct plain_head * plain) {
    for (int64_t t = 0; t < a->keys->ne[1]; t++) {
        plain_key(a, kv_cache_rows(a, a->keys, head, sequence) + t * a->keys->nb[1], plain->keys + t * plain->key_size);
        if (a->values) {
            const char * row = kv_cache_rows(a, a->values, head, sequence) + t * a->values->nb[1];
            ggml_get_type_traits(a->values->type)->to_float(row, plain->values + t * plain->value_size, plain->value_size);
        }
    }
}

static void plain_row(const struct kv_attention * a, int64_t position, int64_t head, int64_t sequence,
                      const struct plain_head * plain) {
    const int64_t tokens = a->keys->ne[1];
    const float * query  = kv_row(&a->queries, position, head, sequence);
    float *       result = kv_row(&a->results, position, head, sequence);
    float *       scores = a->values ? plain->scores : result;
    float         top    = -INFINITY;
    for (int64_t t = 0; t < tokens; t++) {
        double dot = 0.0;
        for (int64_t i = 0; i < plain->key_size; i++) {
            dot += (double) query[i] * (double) plain->keys[t * plain->key_size + i];
        }
        scores[t] = a->causal && t > a->first_position + position ? -INFINITY : (float) dot * a->scale;
        scores[t] += a->mask ? GGML_FP16_TO_FP32(kv_mask_row(a->mask, position, head, sequence)[t]) : 0.0f;
        top = fmaxf(top, scores[t]);
    }
    if (!a->values) {
        return;
    }

    memset(result, 0, plain->value_size * sizeof(float));
    float total = 0.0f;
    for (int64_t t = 0; t < tokens; t++) {
        total += expf(scores[t] - top);
    }
    for (int64_t t = 0; t < tokens && isfinite(top); t++) {
        const float weight = expf(scores[t] - top) / total;
        for (int64_t i = 0; i < plain->value_size; i++) {
            result[i] += weight * plain->values[t * plain->value_size + i];
        }
    }
}

void kv_compute_plainly(const struct ggml_tensor * node) {
    struct kv_attention a;
    GGML_ASSERT(kv_describe_attention(node, &a) && a.soft_cap == 0.0f && a.max_bias == 0.0f && !a.sinks);
    const int64_t tokens     = a.keys->ne[1];
    const int64_t key_size   = a.keys->type == GGML_TYPE_QJL1_256 && a.queries_are_rotated ? KV_QJL_SKETCH : a.keys->ne[0];
    const int64_t value_size = a.values ? a.values->ne[0] : 0;
    float *       memory     = malloc(tokens * (1 + key_size + value_size) * sizeof(float));
    GGML_ASSERT(memory);
    const struct plain_head plain = { key_size, value_size, memory + tokens, memory + tokens * (1 + key_size), memory };
    for (int64_t sequence = 0; sequence < a.sequences; sequence++) {
        for (int64_t head = 0; head < a.heads; head++) {
            if (head % (a.heads / a.keys->ne[2]) == 0 || (a.values && head % (a.heads / a.values->ne[2]) == 0)) {
                plain_decode(&a, head, sequence, &plain);
            }
            for (int64_t position = 0; position < a.positions; position++) {
                plain_row(&a, position, head, sequence, &plain);
            }
        }
    }
    free(memory);
}
