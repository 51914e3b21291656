// Each type's kernels, for choosing at run time.
#pragma once

#include "batch.h"

namespace kv {

struct Format {
    using Rotation = void (*)(const float * x, float * y, int blocks);
    using Product  = void (*)(const Tile &, const float *, float *);

    int      values, levels;  // in a block
    Rotation rotate, unrotate;
    bool     unpacking_pays;  // If not, the panel reads keys as they are stored.
    void (*unpack)(const Tile &, float *, int);
    void (*fetch_next_tile)(const Tile &);
    Product score[3], weigh[3];  // for 1, 2 and 4 rows

    struct {
        int floats_per_level;
        void (*arrange)(const Matrix &, int, float *);
        void (*score)(const Tile &, const float *, PanelScores &);
    } panel;
};

template <typename Reader> static void rotate_blocks(const float * x, float * rotated, int blocks) {
    for (int block = 0; block < blocks; block++) {
        Reader::rotate(x + block * Reader::VALUES, rotated + block * Reader::LEVELS);
    }
}

template <typename Reader> static void unrotate_blocks(const float * rotated, float * x, int blocks) {
    for (int block = 0; block < blocks; block++) {
        Reader::unrotate(rotated + block * Reader::LEVELS, x + block * Reader::VALUES);
    }
}

// QJL's projection is too large for the first-level cache, so several blocks share each reading of it.
static void sketch_blocks(const float * x, float * sketches, int blocks) {
    if (blocks == 1) {
        return QjlReader::rotate(x, sketches);
    }
    std::fill_n(sketches, blocks * KV_QJL_SKETCH, 0.0f);
    add_product({ x, KV_HEAD, blocks }, { kv_qjl_projection, KV_QJL_SKETCH, KV_HEAD }, KV_QJL_SKETCH, sketches);
}

template <typename R, typename Panel = FloatPanel, Format::Rotation Rotate = rotate_blocks<R>>
static constexpr Format FORMAT = {
    R::VALUES,
    R::LEVELS,
    Rotate,
    unrotate_blocks<R>,
    std::is_same_v<Panel, FloatPanel>,
    unpack<R>,
    fetch_next_tile<R>,
    { score_rows<R, 1>, score_rows<R, 2>, score_rows<R, 4> },
    { weigh_rows<R, 1>, weigh_rows<R, 2>, weigh_rows<R, 4> },
    { Panel::FLOATS_PER_LEVEL, Panel::arrange, Panel::score },
};

// A type with no reader is converted to floats by ggml.
static const Format & format_of(ggml_type type) {
    switch (type) {
        case GGML_TYPE_TBQ3_0:   return FORMAT<Tbq3Reader>;
        case GGML_TYPE_TBQ4_0:   return FORMAT<Tbq4Reader>;
        case GGML_TYPE_TBQ3_TCQ: return FORMAT<TcqReader>;
        case GGML_TYPE_QJL1_256: return FORMAT<QjlReader, SignPanel, sketch_blocks>;
        case GGML_TYPE_Q4_POLAR: return FORMAT<PolarReader>;
        case GGML_TYPE_F16:      return FORMAT<HalfReader>;
        case GGML_TYPE_Q8_0:     return FORMAT<Q8Reader>;
        default:                 return FORMAT<FloatReader>;
    }
}

// Runs a product for any number of rows, taking as many at once as it can.
static void for_rows(const Format::Product * products, const Tile & tile, int rows, const float * in, int in_size,
                     float * out, int out_size) {
    for (int row = 0, power = 2; power >= 0; power--) {
        for (; row + (1 << power) <= rows; row += 1 << power) {
            products[power](tile, in + row * in_size, out + row * out_size);
        }
    }
}

}  // namespace kv
