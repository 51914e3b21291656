// What each CPU variant adds for the cache types, and the macro that registers it.
#pragma once

#include "../../llama-kv/kv-codecs.h"
#include "../../llama-kv/kv-ops.h"

#define KV_DECLARE_CPU(id, name, block)                             \
    void quantize_row_##name(const float * x, void * y, int64_t n); \
    void ggml_vec_dot_##name##_f32(int n, float * s, size_t bs, const void * x, size_t bx, const void * y, size_t by, int rows);

#ifdef __cplusplus
extern "C" {
#endif

KV_TYPES(KV_DECLARE_CPU)

struct ggml_compute_params;

// Both return false for a node that is not theirs.
bool kv_attention_work_size(int n_threads, const struct ggml_tensor * node, size_t * size);
bool kv_attention_compute(const struct ggml_compute_params * params, const struct ggml_tensor * node);

#ifdef __cplusplus
}
#endif

#define KV_CPU_TRAITS(id, name, block)             \
    [id] = {                                       \
        .from_float   = quantize_row_##name,       \
        .vec_dot      = ggml_vec_dot_##name##_f32, \
        .vec_dot_type = GGML_TYPE_F32,             \
        .nrows        = 1,                         \
    },
