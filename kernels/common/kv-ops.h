// The attention ops, and one description of every graph node that reads a cache of our types.
#pragma once

#include "ggml.h"

#define KV_OP_CASES                  \
    case GGML_OP_ATTN_SCORE_QJL:     \
    case GGML_OP_ATTN_SCORE_TBQ:     \
    case GGML_OP_ATTN_SCORE_POLAR:   \
    case GGML_OP_FUSED_ATTN_QJL_TBQ:

#define KV_OP_NAMES   "ATTN_SCORE_QJL", "ATTN_SCORE_TBQ", "ATTN_SCORE_POLAR", "FUSED_ATTN_QJL_TBQ",
#define KV_OP_SYMBOLS "attn_score_qjl(q, k)", "attn_score_tbq(q, k)", "attn_score_polar(q, k)", "fused_attn_qjl_tbq(q, k, v)",

#ifdef __cplusplus
extern "C" {
#endif

// F32 rows, one for each query position, head and sequence. Strides are in bytes.
struct kv_rows {
    char * data;
    size_t position, head, sequence;
};

struct kv_attention {
    struct kv_rows queries, results;
    int64_t        positions, heads, sequences;

    const struct ggml_tensor * keys;    // [size, tokens, KV heads, sequences]
    const struct ggml_tensor * values;  // likewise; NULL when the results are raw scores
    const struct ggml_tensor * mask;    // F16 [tokens, positions, heads, sequences], or NULL
    const struct ggml_tensor * sinks;   // F32 [heads], or NULL

    bool    queries_are_rotated;
    bool    polar_residual;
    float   scale, max_bias, soft_cap;
    bool    causal;
    int64_t first_position;  // with `causal`, position p sees the tokens up to first_position + p
};

// Our four ops, and ggml's FLASH_ATTN_EXT and MUL_MAT on our types. False for any other node.
GGML_API bool kv_describe_attention(const struct ggml_tensor * node, struct kv_attention * attention);

// Computes such a node in host memory, from decoded caches: slow, and meant for comparing.
// It has no soft cap, ALiBi or sinks.
GGML_API void kv_compute_plainly(const struct ggml_tensor * node);

#ifdef __cplusplus
}
#endif

static inline float * kv_row(const struct kv_rows * rows, int64_t position, int64_t head, int64_t sequence) {
    return (float *) (rows->data + position * rows->position + head * rows->head + sequence * rows->sequence);
}

// The row of a cache's first token for a query head.
static inline const char * kv_cache_rows(const struct kv_attention * a, const struct ggml_tensor * cache,
                                         int64_t head, int64_t sequence) {
    return (const char *) cache->data + head / (a->heads / cache->ne[2]) * cache->nb[2] +
           sequence / (a->sequences / cache->ne[3]) * cache->nb[3];
}

static inline const ggml_fp16_t * kv_mask_row(const struct ggml_tensor * mask, int64_t position, int64_t head,
                                              int64_t sequence) {
    return (const ggml_fp16_t *) ((const char *) mask->data + position * mask->nb[1] +
                                  head % mask->ne[2] * mask->nb[2] + sequence % mask->ne[3] * mask->nb[3]);
}
