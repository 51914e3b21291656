// Attention, and raw scores, over caches of our types: for our ops, FLASH_ATTN_EXT and MUL_MAT alike.
//
// A *unit* is up to MAX_ROWS query rows that read one KV head. Threads take units as they come free. When that
// would leave some idle, each unit's tokens are also split into parts, whose softmaxes are merged.
#include <cmath>

#include "cache.h"
#include "ggml-cpu-impl.h"
#include "vec.h"

namespace kv {
namespace {

constexpr int MAX_ROWS         = 96;  // whole strips and whole panels
constexpr int ITEMS_PER_THREAD = 8;   // an item is one part of one unit

// A softmax in progress for each row of a unit, laid out in scratch memory.
struct Softmax {
    float * tops;
    float * totals;
    float * sums;

    explicit Softmax(float * memory) : tops(memory), totals(tops + MAX_ROWS), sums(totals + MAX_ROWS) {}

    // Makes `top` a row's maximum, if it is higher than the present one.
    void raise(int row, float top, int levels) {
        if (top > tops[row]) {
            const float factor = expf(tops[row] - top);
            ggml_vec_scale_f32(levels, sums + row * levels, factor);
            totals[row] *= factor;
            tops[row] = top;
        }
    }
};

// What each tile needs of a query row, found once.
struct Row {
    int64_t             position, head, sequence;
    const ggml_fp16_t * mask;
    float               slope;  // of the mask
    float *             result;
};

class Attention {
  public:
    explicit Attention(const kv_attention & a) :
        a(a),
        keys(a.keys),
        values(a.values ? a.values : a.keys),
        tokens(a.keys->ne[1]),
        group(a.heads / a.keys->ne[2]),
        unit_rows((int) std::min<int64_t>(group * a.positions, MAX_ROWS)),
        units_per_head((group * a.positions + MAX_ROWS - 1) / MAX_ROWS),
        units(units_per_head * a.keys->ne[2] * a.sequences) {}

    bool is_supported() const { return keys.is_supported() && values.is_supported() && (!a.values || a.values->ne[2] == a.keys->ne[2]); }

    size_t work_size(int threads) const {
        return threads * (thread_floats() + ITEMS_PER_THREAD * softmax_floats()) * sizeof(float) + CACHE_LINE;
    }

    void compute(const ggml_compute_params & params) const {
        GGML_ASSERT(params.wsize >= work_size(params.nth));
        float * const memory = (float *) GGML_PAD((uintptr_t) params.wdata, CACHE_LINE);
        float * const own    = memory + params.ith * thread_floats();
        float * const shared = memory + params.nth * thread_floats();
        const int64_t parts  = parts_for(params.nth);
        if (params.ith == 0) {
            ggml_threadpool_chunk_set(params.threadpool, params.nth);
        }
        ggml_barrier(params.threadpool);
        for (int64_t item = params.ith; item < units * parts; item = ggml_threadpool_chunk_add(params.threadpool, 1)) {
            Softmax softmax(shared + (parts > 1 ? item : params.ith) * softmax_floats());
            attend(item / parts, item % parts, parts, softmax, own);
            if (a.values && parts == 1) {
                finish(item, softmax);
            }
        }
        if (a.values && parts > 1) {
            ggml_barrier(params.threadpool);
            for (int64_t unit = params.ith; unit < units; unit += params.nth) {
                Softmax whole(shared + unit * parts * softmax_floats());
                for (int64_t part = 1; part < parts; part++) {
                    merge(unit, whole, Softmax(shared + (unit * parts + part) * softmax_floats()));
                }
                finish(unit, whole);
            }
        }
    }

  private:
    const kv_attention & a;
    const Cache          keys, values;
    const int64_t        tokens, group;
    const int            unit_rows;
    const int64_t        units_per_head, units;

    size_t query_floats() const { return unit_rows * keys.levels() + keys.panel_floats(unit_rows); }

    size_t score_floats() const { return GGML_PAD(unit_rows, PANEL) * TILE; }

    // For the queries before they are rotated, and then for a tile.
    size_t buffer_floats() const {
        return std::max({ (size_t) (unit_rows * a.keys->ne[0]), keys.buffer_floats(), values.buffer_floats() });
    }

    size_t thread_floats() const { return query_floats() + score_floats() + buffer_floats(); }

    size_t softmax_floats() const { return a.values ? 2 * MAX_ROWS + unit_rows * values.levels() : 0; }

    int64_t tiles() const { return (tokens + TILE - 1) / TILE; }

    // The fewest parts that share the items most evenly.
    int64_t parts_for(int threads) const {
        const auto rounds = [&](int64_t parts) { return (units * parts + threads - 1) / threads; };
        int64_t    best   = 1;
        for (int64_t parts = 2; parts <= tiles() && rounds(parts) <= ITEMS_PER_THREAD; parts++) {
            best = rounds(parts) * best < rounds(best) * parts ? parts : best;
        }
        return best;
    }

    int rows_in(int64_t unit) const { return (int) std::min<int64_t>(group * a.positions - unit % units_per_head * MAX_ROWS, MAX_ROWS); }

    Row row_of(int64_t unit, int row) const {
        const int64_t index = unit % units_per_head * MAX_ROWS + row, kv_head = unit / units_per_head;
        const int64_t position = index / group, head = kv_head % a.keys->ne[2] * group + index % group;
        const int64_t sequence = kv_head / a.keys->ne[2];
        return { position,
                 head,
                 sequence,
                 a.mask ? kv_mask_row(a.mask, position, head, sequence) : nullptr,
                 a.max_bias > 0.0f ? alibi_slope(head) : 1.0f,
                 kv_row(&a.results, position, head, sequence) };
    }

    void attend(int64_t unit, int64_t part, int64_t parts, Softmax & softmax, float * memory) const {
        const int     count   = rows_in(unit);
        const Queries queries = { count, memory, memory + unit_rows * keys.levels() };
        float * const scores  = memory + query_floats();
        float * const buffer  = scores + score_floats();
        Row           rows[MAX_ROWS];
        for (int r = 0; r < count; r++) {
            rows[r] = row_of(unit, r);
        }
        prepare(rows, queries, buffer);
        if (a.values) {
            std::fill_n(softmax.tops, count, -INFINITY);
            std::fill_n(softmax.totals, count, 0.0f);
            std::fill_n(softmax.sums, count * values.levels(), 0.0f);
        }
        const char * key_rows   = kv_cache_rows(&a, a.keys, rows[0].head, rows[0].sequence);
        const char * value_rows = a.values ? kv_cache_rows(&a, a.values, rows[0].head, rows[0].sequence) : nullptr;
        for (int64_t tile = tiles() * part / parts; tile < tiles() * (part + 1) / parts; tile++) {
            const int64_t first = tile * TILE;
            const int     size  = (int) std::min<int64_t>(tokens - first, TILE);
            if (std::none_of(rows, rows + count, [&](const Row & row) { return sees_any(row, first, size); })) {
                continue;
            }
            keys.score(key_rows + first * a.keys->nb[1], size, queries, scores, buffer);
            for (int r = 0; r < count; r++) {
                if (a.polar_residual) {
                    add_residuals(key_rows + first * a.keys->nb[1], size, queries.rows + r * keys.levels(), scores + r * TILE);
                }
                if (a.values) {
                    adjust(rows[r], first, size, scores + r * TILE);
                    exponentiate(softmax, r, scores + r * TILE);
                } else {
                    std::copy_n(scores + r * TILE, size, rows[r].result + first);
                }
            }
            if (a.values) {
                values.weigh(value_rows + first * a.values->nb[1], size, count, scores, softmax.sums, buffer);
            }
        }
    }

    void prepare(const Row * rows, const Queries & queries, float * buffer) const {
        const int     size     = a.queries_are_rotated ? keys.levels() : (int) a.keys->ne[0];
        float * const gathered = a.queries_are_rotated ? queries.rows : buffer;
        for (int r = 0; r < queries.count; r++) {
            std::copy_n(kv_row(&a.queries, rows[r].position, rows[r].head, rows[r].sequence), size, gathered + r * size);
        }
        if (!a.queries_are_rotated) {
            keys.rotate(gathered, queries.count, queries.rows);
        }
        ggml_vec_scale_f32(queries.count * keys.levels(), queries.rows, a.soft_cap == 0.0f ? a.scale : a.scale / a.soft_cap);
        keys.arrange(queries);
    }

    // How many of a tile's tokens come before the causal limit.
    int reach(const Row & row, int64_t first, int size) const {
        return a.causal ? (int) std::clamp<int64_t>(a.first_position + row.position + 1 - first, 0, size) : size;
    }

    bool sees_any(const Row & row, int64_t first, int size) const {
        constexpr ggml_fp16_t MINUS_INFINITY = 0xFC00;
        const int             count          = reach(row, first, size);
        if (!row.mask) {
            return count > 0;
        }
        const ggml_fp16_t * mask = row.mask + first;
        return std::any_of(mask, mask + count, [](ggml_fp16_t bias) { return bias != MINUS_INFINITY; });
    }

    void add_residuals(const char * key_rows, int size, const float * query, float * scores) const {
        float projection;
        ggml_vec_dot_f32(KV_HEAD, &projection, 0, query, 0, kv_polar_signs, 0, 1);
        for (int t = 0; t < size; t++) {
            const auto * block = (const block_q4_polar *) (key_rows + t * a.keys->nb[1]);
            scores[t] += projection * kv_q4_polar_residual(block, GGML_CPU_FP16_TO_FP32(block->norm));
        }
    }

    // Soft cap, mask and causal limit. Afterwards all TILE scores are valid.
    void adjust(const Row & row, int64_t first, int size, float * scores) const {
        size = reach(row, first, size);
        for (int t = 0; a.soft_cap != 0.0f && t < size; t++) {
            scores[t] = a.soft_cap * tanhf(scores[t]);
        }
        if (row.mask) {
            const ggml_fp16_t * mask  = row.mask + first;
            const Floats        slope = splat(row.slope);
            int                 t     = 0;
            for (; t + LANES <= size; t += LANES) {
                store(scores + t, mul_add(load_halves(mask + t), slope, load(scores + t)));
            }
            for (; t < size; t++) {
                scores[t] += row.slope * GGML_CPU_FP16_TO_FP32(mask[t]);
            }
        }
        std::fill(scores + size, scores + TILE, -INFINITY);
    }

    float alibi_slope(int64_t head) const {
        const float whole = exp2f(floorf(log2f((float) a.heads)));
        return exp2f(-a.max_bias / whole * (head < whole ? head + 1 : head - whole + 0.5f));
    }

    // Turns a row's scores into weights, relative to its highest score so far.
    void exponentiate(Softmax & softmax, int row, float * scores) const {
        Floats tops = load(scores);
        for (int t = LANES; t < TILE; t += LANES) {
            tops = max(tops, load(scores + t));
        }
        softmax.raise(row, highest(tops), values.levels());
        const Floats shift = splat(softmax.tops[row] == -INFINITY ? 0.0f : -softmax.tops[row]);
        Floats       total = splat(0.0f);
        for (int t = 0; t < TILE; t += LANES) {
            const Floats weights = exp_of_negative(add(load(scores + t), shift));
            store(scores + t, weights);
            total = add(total, weights);
        }
        float totals[4];
        sums4(total, total, total, total, totals);
        softmax.totals[row] += totals[0];
    }

    void merge(int64_t unit, Softmax & whole, const Softmax & part) const {
        const int levels = values.levels();
        for (int r = 0; r < rows_in(unit); r++) {
            if (part.tops[r] > -INFINITY) {
                whole.raise(r, part.tops[r], levels);
                const float factor = expf(part.tops[r] - whole.tops[r]);
                whole.totals[r] += factor * part.totals[r];
                ggml_vec_mad_f32(levels, whole.sums + r * levels, part.sums + r * levels, factor);
            }
        }
    }

    void finish(int64_t unit, Softmax & softmax) const {
        const int levels = values.levels();
        for (int r = 0; r < rows_in(unit); r++) {
            const Row row = row_of(unit, r);
            if (a.sinks) {
                const float sink = ((const float *) a.sinks->data)[row.head];
                softmax.raise(r, sink, levels);
                softmax.totals[r] += expf(sink - softmax.tops[r]);
            }
            if (std::isfinite(softmax.tops[r])) {
                ggml_vec_scale_f32(levels, softmax.sums + r * levels, 1.0f / softmax.totals[r]);
                values.unrotate(softmax.sums + r * levels, row.result);
            } else {
                std::fill_n(row.result, a.values->ne[0], 0.0f);
            }
        }
    }
};

}  // namespace
}  // namespace kv

bool kv_attention_work_size(int n_threads, const ggml_tensor * node, size_t * size) {
    kv_attention description;
    if (!kv_describe_attention(node, &description) || ggml_is_empty(node) || !kv::Attention(description).is_supported()) {
        return false;
    }
    // In reference mode ggml computes its own ops in this space, and needs less.
    *size = kv::Attention(description).work_size(n_threads);
    return true;
}

bool kv_attention_compute(const ggml_compute_params * params, const ggml_tensor * node) {
    kv_attention description;
    if (!kv_describe_attention(node, &description) || !kv::Attention(description).is_supported()) {
        return false;
    }
    if (!params->use_ref) {
        kv::Attention(description).compute(*params);
    } else if (node->op == GGML_OP_FLASH_ATTN_EXT || node->op == GGML_OP_MUL_MAT) {
        return false;
    } else if (params->ith == 0) {
        kv_compute_plainly(node);
    }
    return true;
}
