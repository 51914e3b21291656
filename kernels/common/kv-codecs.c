// ggml-base's row functions for every type.
#include "kv-encoders.h"

static_assert(GGML_TYPE_UPSTREAM_END <= GGML_TYPE_TBQ3_0, "upstream's type ids have reached llama-kv's");

#define KV_DEFINE_CODEC(id, name, block)                                                                \
    KV_DEFINE_ENCODER(quantize_row_##name##_ref, name, block)                                           \
                                                                                                        \
    void dequantize_row_##name(const void * x, float * y, int64_t n) {                                  \
        GGML_ASSERT(n % block == 0);                                                                    \
        for (int64_t i = 0; i < n / block; i++) {                                                       \
            name##_decode((const block_##name *) x + i, y + i * block);                                 \
        }                                                                                               \
    }                                                                                                   \
                                                                                                        \
    size_t quantize_##name(const float * x, void * y, int64_t rows, int64_t n, const float * imatrix) { \
        GGML_UNUSED(imatrix);                                                                           \
        quantize_row_##name##_ref(x, y, rows * n);                                                      \
        return (size_t) (rows * n / block) * sizeof(block_##name);                                      \
    }

KV_TYPES(KV_DEFINE_CODEC)
