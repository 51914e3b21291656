// The keys or the values of one attention node, of any type, as tiles in their own basis.
#pragma once

#include "batch.h"
#include "ggml-cpu.h"
#include "kv-cpu.h"

namespace kv {

// Queries in the keys' basis: a row each, and for a batch also as panels.
struct Queries {
    int     count;
    float * rows;
    float * panels;
};

class Cache {
  public:
    explicit Cache(const ggml_tensor * tensor) : tensor(tensor), format(format_of(tensor->type)) {}

    bool is_supported() const { return tensor->ne[0] % format.values == 0 && tensor->nb[0] == ggml_type_size(tensor->type); }

    int levels() const { return blocks() * format.levels; }

    void rotate(const float * x, float * rotated) const {
        for (int block = 0; block < blocks(); block++) {
            format.rotate(x + block * format.values, rotated + block * format.levels);
        }
    }

    void unrotate(const float * rotated, float * x) const {
        for (int block = 0; block < blocks(); block++) {
            format.unrotate(rotated + block * format.levels, x + block * format.values);
        }
    }

    // Room for one unpacked tile.
    size_t buffer_floats() const { return TILE * unpacked_step(); }

    // Room for what arrange() makes of that many queries.
    size_t panel_floats(int rows) const { return is_batch(rows) ? GGML_PAD(rows, PANEL) / PANEL * one_panel() : 0; }

    void arrange(const Queries & queries) const {
        for (int row = 0; is_batch(queries.count) && row < queries.count; row += PANEL) {
            const Matrix rest{ queries.rows + row * levels(), (size_t) levels(), queries.count - row };
            (is_signs() ? SignPanel::arrange : FloatPanel::arrange)(rest, levels(), queries.panels + row / PANEL * one_panel());
        }
    }

    // `data` is the first token's row. `scores` has room for whole panels of rows.
    void score(const char * data, int tokens, const Queries & queries, float * scores, float * buffer) const {
        Tile           tile{ data, tensor->nb[1], tokens, levels() };
        const Format & reader = is_signs() ? format : prepare(tile, queries.count, buffer);
        if (!is_batch(queries.count)) {
            return for_rows(reader.score, tile, queries.count, queries.rows, tile.levels, scores, TILE);
        }
        for (int row = 0; row < queries.count; row += PANEL) {
            PanelScores panel;
            (is_signs() ? SignPanel::score : FloatPanel::score)(tile, queries.panels + row / PANEL * one_panel(), panel);
            panel.write(tokens, scores + row * TILE);
        }
    }

    void weigh(const char * data, int tokens, int rows, const float * weights, float * sums, float * buffer) const {
        Tile           tile{ data, tensor->nb[1], tokens, levels() };
        const Format & reader = prepare(tile, rows, buffer);
        if (is_batch(rows)) {
            return weigh_batch(tile, rows, weights, sums);
        }
        for_rows(reader.weigh, tile, rows, weights, TILE, sums, tile.levels);
    }

  private:
    const ggml_tensor * tensor;
    const Format &      format;

    int blocks() const { return (int) (tensor->ne[0] / format.values); }

    bool is_signs() const { return tensor->type == GGML_TYPE_QJL1_256; }

    int one_panel() const { return (is_signs() ? SignPanel::floats : FloatPanel::floats)(levels()); }

    // An odd number of cache lines, or a column of the tile would fall in a few of the cache's sets.
    int unpacked_step() const { return levels() + 16; }

    static const Format & format_of(ggml_type type) {
        switch (type) {
            case GGML_TYPE_TBQ3_0:   return FORMAT<Tbq3Reader>;
            case GGML_TYPE_TBQ4_0:   return FORMAT<Tbq4Reader>;
            case GGML_TYPE_TBQ3_TCQ: return FORMAT<TcqReader>;
            case GGML_TYPE_QJL1_256: return FORMAT<QjlReader>;
            case GGML_TYPE_Q4_POLAR: return FORMAT<PolarReader>;
            case GGML_TYPE_F16:      return FORMAT<HalfReader>;
            case GGML_TYPE_Q8_0:     return FORMAT<Q8Reader>;
            default:                 return FORMAT<FloatReader>;
        }
    }

    // Unpacks the tile if it is of one of ggml's own types, or if many rows would each decode it again.
    const Format & prepare(Tile & tile, int rows, float * buffer) const {
        const bool is_ours = &format != &FORMAT<FloatReader>;
        if (tensor->type == GGML_TYPE_F32 || (is_ours && (is_signs() ? !is_batch(rows) : rows <= 4))) {
            return format;
        }
        if (is_ours) {
            format.unpack(tile, buffer, unpacked_step());
        } else {
            const ggml_to_float_t to_float = ggml_get_type_traits(tensor->type)->to_float;
            for (int token = 0; token < tile.tokens; token++) {
                to_float(tile.data + token * tile.stride, buffer + token * unpacked_step(), tile.levels);
            }
        }
        tile.data   = (const char *) buffer;
        tile.stride = unpacked_step() * sizeof(float);
        return FORMAT<FloatReader>;
    }
};

}  // namespace kv
