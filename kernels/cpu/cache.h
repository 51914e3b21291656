// The keys or the values of one attention node, of any type, as tiles in their own basis.
#pragma once

#include "format.h"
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

    void rotate(const float * rows, int count, float * rotated) const { format.rotate(rows, rotated, count * blocks()); }

    void unrotate(const float * rotated, float * row) const { format.unrotate(rotated, row, blocks()); }

    // Room for one unpacked tile.
    size_t buffer_floats() const { return TILE * unpacked_step(); }

    // Room for what arrange() makes of that many queries.
    size_t panel_floats(int rows) const { return is_batch(rows) ? GGML_PAD(rows, PANEL) / PANEL * one_panel() : 0; }

    void arrange(const Queries & queries) const {
        for (int row = 0; is_batch(queries.count) && row < queries.count; row += PANEL) {
            const Matrix rest{ queries.rows + row * levels(), (size_t) levels(), queries.count - row };
            format.panel.arrange(rest, levels(), queries.panels + row / PANEL * one_panel());
        }
    }

    // `data` is the first token's row. `scores` has room for whole panels of rows.
    void score(const char * data, int tokens, const Queries & queries, float * scores, float * buffer) const {
        Tile tile{ data, tensor->nb[1], tokens, levels() };
        if (!is_batch(queries.count)) {
            const Format & reader = for_few_rows(tile, queries.count, buffer);
            return for_rows(reader.score, tile, queries.count, queries.rows, tile.levels, scores, TILE);
        }
        if (format.unpacking_pays) {
            unpack(tile, buffer);
        } else {
            format.fetch_next_tile(tile);
        }
        for (int row = 0; row < queries.count; row += PANEL) {
            alignas(CACHE_LINE) PanelScores by_token;
            format.panel.score(tile, queries.panels + row / PANEL * one_panel(), by_token);
            write_transposed({ by_token[0], PANEL, tokens }, PANEL, scores + row * TILE, TILE);
        }
    }

    void weigh(const char * data, int tokens, int rows, const float * weights, float * sums, float * buffer) const {
        Tile tile{ data, tensor->nb[1], tokens, levels() };
        if (!is_batch(rows)) {
            const Format & reader = for_few_rows(tile, rows, buffer);
            return for_rows(reader.weigh, tile, rows, weights, TILE, sums, tile.levels);
        }
        unpack(tile, buffer);
        add_product({ weights, TILE, rows }, matrix_of(tile), tile.levels, sums);
    }

  private:
    const ggml_tensor * tensor;
    const Format &      format;

    int blocks() const { return (int) (tensor->ne[0] / format.values); }

    int one_panel() const { return levels() * format.panel.floats_per_level; }

    // An odd number of cache lines, or a column of the tile would fall in a few of the cache's sets.
    int unpacked_step() const { return levels() + 16; }

    bool has_reader() const { return &format != &FORMAT<FloatReader>; }

    // Unpacks the tile if several groups of rows would each decode it again.
    const Format & for_few_rows(Tile & tile, int rows, float * buffer) const {
        if (has_reader() && (rows <= 4 || !format.unpacking_pays)) {
            return format;
        }
        unpack(tile, buffer);
        return FORMAT<FloatReader>;
    }

    // Afterwards the tile holds floats.
    void unpack(Tile & tile, float * buffer) const {
        if (tensor->type == GGML_TYPE_F32) {
            return;
        }
        if (has_reader()) {
            format.unpack(tile, buffer, unpacked_step());
        } else {
            const ggml_to_float_t to_float = ggml_get_type_traits(tensor->type)->to_float;
            for (int token = 0; token < tile.tokens; token++) {
                to_float(tile.data + token * tile.stride, buffer + token * unpacked_step(), tile.levels);
            }
        }
        tile.data   = (const char *) buffer;
        tile.stride = unpacked_step() * sizeof(float);
    }
};

}  // namespace kv
