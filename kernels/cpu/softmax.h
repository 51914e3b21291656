// Softmaxes in progress, for query rows that meet their tokens a tile at a time.
#pragma once

#include <cmath>

#include "tiles.h"
#include "vec.h"

namespace kv {

// Each row has its highest score so far and, relative to that, its total weight and its weighted sum of values.
class Softmax {
  public:
    static size_t floats(int rows, int levels) { return rows * levels + GGML_PAD(2 * rows, CACHE_LINE / sizeof(float)); }

    Softmax(float * memory, int rows, int levels) :
        sums(memory),
        tops(sums + rows * levels),
        totals(tops + rows),
        rows(rows),
        levels(levels) {}

    float * const sums;

    void clear() {
        std::fill_n(sums, rows * levels, 0.0f);
        std::fill_n(tops, rows, -INFINITY);
        std::fill_n(totals, rows, 0.0f);
    }

    // Turns a row's TILE scores into weights. The caller adds the weighted values to `sums`.
    void exponentiate(int row, float * scores) {
        Floats top = load(scores);
        for (int t = LANES; t < TILE; t += LANES) {
            top = max(top, load(scores + t));
        }
        raise(row, highest(top));
        const Floats shift = splat(tops[row] == -INFINITY ? 0.0f : -tops[row]);
        Floats       total = splat(0.0f);
        for (int t = 0; t < TILE; t += LANES) {
            const Floats weights = exp_of_negative(add(load(scores + t), shift));
            store(scores + t, weights);
            total = add(total, weights);
        }
        float copies[4];
        sums4(total, total, total, total, copies);
        totals[row] += copies[0];
    }

    // Takes in the same rows' softmaxes over other tokens.
    void merge(const Softmax & part) {
        for (int row = 0; row < rows; row++) {
            if (part.tops[row] > -INFINITY) {
                raise(row, part.tops[row]);
                const float factor = expf(part.tops[row] - tops[row]);
                totals[row] += factor * part.totals[row];
                ggml_vec_mad_f32(levels, sums + row * levels, part.sums + row * levels, factor);
            }
        }
    }

    // A score that takes its share of the weight, and has no value.
    void add_sink(int row, float score) {
        raise(row, score);
        totals[row] += expf(score - tops[row]);
    }

    // The weighted mean of a row's values, or null if it saw no token.
    const float * finish(int row) {
        if (!std::isfinite(tops[row])) {
            return nullptr;
        }
        ggml_vec_scale_f32(levels, sums + row * levels, 1.0f / totals[row]);
        return sums + row * levels;
    }

  private:
    float * const tops;
    float * const totals;
    const int     rows, levels;

    void raise(int row, float top) {
        if (top > tops[row]) {
            const float factor = expf(tops[row] - top);
            ggml_vec_scale_f32(levels, sums + row * levels, factor);
            totals[row] *= factor;
            tops[row] = top;
        }
    }
};

}  // namespace kv
