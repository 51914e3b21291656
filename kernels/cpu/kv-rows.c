// The row functions that ggml wants of every type. Attention does not use these dot products,
// except in ggml's reference mode, so they simply decode.
#include "../../llama-kv/kv-encoders.h"
#include "kv-cpu.h"

#define KV_DEFINE_ROWS(id, name, block)                                                                    \
    KV_DEFINE_ENCODER(quantize_row_##name, name, block)                                                    \
                                                                                                           \
    void ggml_vec_dot_##name##_f32(int n, float * s, size_t bs, const void * x, size_t bx, const void * y, \
                                   size_t by, int rows) {                                                  \
        GGML_ASSERT(n % block == 0 && rows == 1);                                                          \
        GGML_UNUSED(bs);                                                                                   \
        GGML_UNUSED(bx);                                                                                   \
        GGML_UNUSED(by);                                                                                   \
        *s = 0.0f;                                                                                         \
        for (int first = 0; first < n; first += block) {                                                   \
            float decoded[block];                                                                          \
            dequantize_row_##name((const block_##name *) x + first / block, decoded, block);               \
            for (int i = 0; i < block; i++) {                                                              \
                *s += decoded[i] * ((const float *) y)[first + i];                                         \
            }                                                                                              \
        }                                                                                                  \
    }

KV_TYPES(KV_DEFINE_ROWS)
