// One query row of an attention node: where it lies, which tokens it sees, and with what bias.
#pragma once

#include <cmath>

#include "kv-cpu.h"
#include "simd-mappings.h"
#include "tiles.h"

namespace kv {

class Row {
  public:
    Row() = default;

    Row(const kv_attention & a, int64_t position, int64_t head, int64_t sequence) :
        head(head),
        sequence(sequence),
        query(kv_row(&a.queries, position, head, sequence)),
        result(kv_row(&a.results, position, head, sequence)),
        mask(a.mask ? kv_mask_row(a.mask, position, head, sequence) : nullptr),
        limit(a.causal ? a.first_position + position + 1 : a.keys->ne[1]),
        slope(a.max_bias > 0.0f ? alibi_slope(a, head) : 1.0f),
        soft_cap(a.soft_cap) {}

    int64_t       head, sequence;
    const float * query;
    float *       result;

    // Of the `size` tokens from `first`.
    bool sees_any(int64_t first, int size) const {
        constexpr ggml_fp16_t MINUS_INFINITY = 0xFC00;
        size                                 = reach(first, size);
        if (!mask) {
            return size > 0;
        }
        return std::any_of(mask + first, mask + first + size, [](ggml_fp16_t bias) { return bias != MINUS_INFINITY; });
    }

    // Soft cap, mask and causal limit. Afterwards all TILE scores are valid.
    void adjust(int64_t first, int size, float * scores) const {
        size = reach(first, size);
        for (int t = 0; soft_cap != 0.0f && t < size; t++) {
            scores[t] = soft_cap * tanhf(scores[t]);
        }
        if (mask) {
            const ggml_fp16_t * biases = mask + first;
            const Floats        slopes = splat(slope);
            int                 t      = 0;
            for (; t + LANES <= size; t += LANES) {
                store(scores + t, mul_add(load_halves(biases + t), slopes, load(scores + t)));
            }
            for (; t < size; t++) {
                scores[t] += slope * GGML_CPU_FP16_TO_FP32(biases[t]);
            }
        }
        std::fill(scores + size, scores + TILE, -INFINITY);
    }

  private:
    const ggml_fp16_t * mask;
    int64_t             limit;  // the first token that comes too late
    float               slope, soft_cap;

    int reach(int64_t first, int size) const { return (int) std::clamp<int64_t>(limit - first, 0, size); }

    static float alibi_slope(const kv_attention & a, int64_t head) {
        const float whole = exp2f(floorf(log2f((float) a.heads)));
        return exp2f(-a.max_bias / whole * (head < whole ? head + 1 : head - whole + 0.5f));
    }
};

}  // namespace kv
