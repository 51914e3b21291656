// Attention, and raw scores, over caches of our types: for our ops, FLASH_ATTN_EXT and MUL_MAT alike.
//
// A *unit* is up to MAX_ROWS query rows that read one KV head. Threads take units as they come free. When that
// would leave some idle, each unit's tokens are also split into parts, whose softmaxes are merged.
#include "cache.h"
#include "ggml-cpu-impl.h"
#include "row.h"
#include "softmax.h"

namespace kv {
namespace {

constexpr int MAX_ROWS         = 96;  // whole strips and whole panels
constexpr int ITEMS_PER_THREAD = 8;   // an item is one part of one unit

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

        const auto softmax_in = [&](int64_t slot, int64_t unit) {
            return Softmax(shared + slot * softmax_floats(), a.values ? rows_in(unit) : 0, values.levels());
        };
        if (params.ith == 0) {
            ggml_threadpool_chunk_set(params.threadpool, params.nth);
        }
        ggml_barrier(params.threadpool);
        for (int64_t item = params.ith; item < units * parts; item = ggml_threadpool_chunk_add(params.threadpool, 1)) {
            Softmax softmax = softmax_in(parts > 1 ? item : params.ith, item / parts);
            attend(item / parts, item % parts, parts, softmax, own);
            if (a.values && parts == 1) {
                finish(item, softmax);
            }
        }
        if (a.values && parts > 1) {
            ggml_barrier(params.threadpool);
            for (int64_t unit = params.ith; unit < units; unit += params.nth) {
                Softmax whole = softmax_in(unit * parts, unit);
                for (int64_t part = 1; part < parts; part++) {
                    whole.merge(softmax_in(unit * parts + part, unit));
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

    size_t softmax_floats() const { return a.values ? Softmax::floats(unit_rows, values.levels()) : 0; }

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
        return Row(a, index / group, kv_head % a.keys->ne[2] * group + index % group, kv_head / a.keys->ne[2]);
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
        softmax.clear();
        const char * key_rows   = kv_cache_rows(&a, a.keys, rows[0].head, rows[0].sequence);
        const char * value_rows = a.values ? kv_cache_rows(&a, a.values, rows[0].head, rows[0].sequence) : nullptr;
        for (int64_t tile = tiles() * part / parts; tile < tiles() * (part + 1) / parts; tile++) {
            const int64_t first = tile * TILE;
            const int     size  = (int) std::min<int64_t>(tokens - first, TILE);
            if (std::none_of(rows, rows + count, [&](const Row & row) { return row.sees_any(first, size); })) {
                continue;
            }
            keys.score(key_rows + first * a.keys->nb[1], size, queries, scores, buffer);
            for (int r = 0; r < count; r++) {
                if (a.polar_residual) {
                    add_residuals(key_rows + first * a.keys->nb[1], size, queries.rows + r * keys.levels(), scores + r * TILE);
                }
                if (a.values) {
                    rows[r].adjust(first, size, scores + r * TILE);
                    softmax.exponentiate(r, scores + r * TILE);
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
            std::copy_n(rows[r].query, size, gathered + r * size);
        }
        if (!a.queries_are_rotated) {
            keys.rotate(gathered, queries.count, queries.rows);
        }
        ggml_vec_scale_f32(queries.count * keys.levels(), queries.rows, a.soft_cap == 0.0f ? a.scale : a.scale / a.soft_cap);
        keys.arrange(queries);
    }

    void add_residuals(const char * key_rows, int size, const float * query, float * scores) const {
        float projection;
        ggml_vec_dot_f32(KV_HEAD, &projection, 0, query, 0, kv_polar_signs, 0, 1);
        for (int t = 0; t < size; t++) {
            const auto * block = (const block_q4_polar *) (key_rows + t * a.keys->nb[1]);
            scores[t] += projection * kv_q4_polar_residual(block, GGML_CPU_FP16_TO_FP32(block->norm));
        }
    }

    void finish(int64_t unit, Softmax & softmax) const {
        for (int r = 0; r < rows_in(unit); r++) {
            const Row row = row_of(unit, r);
            if (a.sinks) {
                softmax.add_sink(r, ((const float *) a.sinks->data)[row.head]);
            }
            if (const float * mean = softmax.finish(r)) {
                values.unrotate(mean, row.result);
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
