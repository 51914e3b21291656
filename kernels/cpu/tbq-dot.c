// Dot products of TBQ rows with F32 rows, which is what ggml's attention needs of a key type.
#include "ggml-impl.h"
#include "kv-cpu.h"
#include "simd-mappings.h"

// The rotation is orthogonal, so rotating the F32 side gives the product with the decoded values.
static inline void tbq_accumulate(const float * levels, const float * y, float * sums) {
    float rotated[KV_TBQ_BLOCK];
    kv_tbq_rotate(y, rotated);
    for (int i = 0; i < KV_TBQ_BLOCK; i++) {
        sums[i] += levels[i] * rotated[i];
    }
}

static inline float tbq_total(float * sums) {
    for (int width = KV_TBQ_BLOCK / 2; width > 0; width /= 2) {
        for (int i = 0; i < width; i++) {
            sums[i] += sums[i + width];
        }
    }
    return sums[0];
}

#define TBQ_DEFINE_CPU(name)                                                                              \
    void quantize_row_##name(const float * x, void * y, int64_t n) {                                      \
        quantize_row_##name##_ref(x, y, n);                                                               \
    }                                                                                                     \
                                                                                                          \
    void ggml_vec_dot_##name##_f32(int n, float * s, size_t bs, const void * x, size_t bx, const void * y, \
                                   size_t by, int rows) {                                                 \
        GGML_ASSERT(n % KV_TBQ_BLOCK == 0 && rows == 1);                                                  \
        GGML_UNUSED(bs);                                                                                  \
        GGML_UNUSED(bx);                                                                                  \
        GGML_UNUSED(by);                                                                                  \
        float sums[KV_TBQ_BLOCK] = { 0.0f };                                                              \
        for (int i = 0; i < n / KV_TBQ_BLOCK; i++) {                                                      \
            const block_##name * block = (const block_##name *) x + i;                                    \
            float                levels[KV_TBQ_BLOCK];                                                    \
            kv_##name##_levels(block, GGML_CPU_FP16_TO_FP32(block->scale), levels);                       \
            tbq_accumulate(levels, (const float *) y + i * KV_TBQ_BLOCK, sums);                           \
        }                                                                                                 \
        *s = tbq_total(sums);                                                                             \
    }

TBQ_DEFINE_CPU(tbq3_0)
TBQ_DEFINE_CPU(tbq4_0)
