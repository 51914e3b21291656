// The codecs, which live in ggml-base, and the macros that the hook patches place in ggml's tables.
#pragma once

#include "ggml.h"
#include "kv-blocks.h"

// X(enum name, type name, values in a block)
#define KV_TYPES(X)                           \
    X(GGML_TYPE_TBQ3_0, tbq3_0, KV_TBQ_BLOCK) \
    X(GGML_TYPE_TBQ4_0, tbq4_0, KV_TBQ_BLOCK) \
    X(GGML_TYPE_QJL1_256, qjl1_256, KV_HEAD)  \
    X(GGML_TYPE_Q4_POLAR, q4_polar, KV_HEAD)  \
    X(GGML_TYPE_TBQ3_TCQ, tbq3_tcq, KV_HEAD)

#define KV_DECLARE_CODEC(id, name, block)                                            \
    GGML_API void   quantize_row_##name##_ref(const float * x, void * y, int64_t n); \
    GGML_API void   dequantize_row_##name(const void * x, float * y, int64_t n);     \
    GGML_API size_t quantize_##name(const float * x, void * y, int64_t rows, int64_t n, const float * imatrix);

#ifdef __cplusplus
extern "C" {
#endif

KV_TYPES(KV_DECLARE_CODEC)

#ifdef __cplusplus
}
#endif

#define KV_TYPE_TRAITS(id, name, block)              \
    [id] = {                                         \
        .type_name      = #name,                     \
        .blck_size      = block,                     \
        .type_size      = sizeof(block_##name),      \
        .is_quantized   = true,                      \
        .to_float       = dequantize_row_##name,     \
        .from_float_ref = quantize_row_##name##_ref, \
    },

#define KV_CASE(id, name, block) case id:

// For the switch in ggml_quantize_chunk, whose variables it uses.
#define KV_QUANTIZE_CASE(id, name, block)                                                                      \
    case id:                                                                                                   \
        result = quantize_##name(src + start, (char *) dst + start_row * row_size, nrows, n_per_row, imatrix); \
        break;

static inline double kv_sum_of_squares(const float * x) {
    double sum = 0.0;
    for (int i = 0; i < KV_HEAD; i++) {
        sum += (double) x[i] * (double) x[i];
    }
    return sum;
}
