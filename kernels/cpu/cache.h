// The keys or the values of one attention node, of any type, as tiles in their own basis.
#pragma once

#include "ggml-cpu.h"
#include "kv-cpu.h"
#include "tiles.h"

namespace kv {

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

    // `data` is the first token's row, and `buffer` has room for one unpacked tile.
    void score(const char * data, int tokens, int rows, const float * queries, float * scores, float * buffer) const {
        Tile tile{ data, tensor->nb[1], tokens, levels() };
        const Format & reader = prepare(tile, rows, buffer);
        for_rows(reader.score, tile, rows, queries, tile.levels, scores, TILE);
    }

    void weigh(const char * data, int tokens, int rows, const float * weights, float * sums, float * buffer) const {
        Tile tile{ data, tensor->nb[1], tokens, levels() };
        const Format & reader = prepare(tile, rows, buffer);
        for_rows(reader.weigh, tile, rows, weights, TILE, sums, tile.levels);
    }

  private:
    const ggml_tensor * tensor;
    const Format &      format;

    int blocks() const { return (int) (tensor->ne[0] / format.values); }

    static const Format & format_of(ggml_type type) {
        switch (type) {
            case GGML_TYPE_TBQ3_0:   return FORMAT<Tbq3Reader>;
            case GGML_TYPE_TBQ4_0:   return FORMAT<Tbq4Reader>;
            case GGML_TYPE_TBQ3_TCQ: return FORMAT<TcqReader>;
            case GGML_TYPE_QJL1_256: return FORMAT<QjlReader>;
            case GGML_TYPE_Q4_POLAR: return FORMAT<PolarReader>;
            default:                 return FORMAT<FloatReader>;
        }
    }

    // Unpacks the tile if it is of one of ggml's own types, or if many rows would each decode it again.
    const Format & prepare(Tile & tile, int rows, float * buffer) const {
        const bool is_ours = &format != &FORMAT<FloatReader>;
        if (tensor->type == GGML_TYPE_F32 || (is_ours && (rows <= 4 || tensor->type == GGML_TYPE_QJL1_256))) {
            return format;
        }
        if (is_ours) {
            format.unpack(tile, buffer);
        } else {
            const ggml_to_float_t to_float = tensor->type == GGML_TYPE_F16 ? halves_to_floats : ggml_get_type_traits(tensor->type)->to_float;
            for (int token = 0; token < tile.tokens; token++) {
                to_float(tile.data + token * tile.stride, buffer + token * tile.levels, tile.levels);
            }
        }
        tile.data   = (const char *) buffer;
        tile.stride = tile.levels * sizeof(float);
        return FORMAT<FloatReader>;
    }

    static void halves_to_floats(const void * x, float * y, int64_t n) { ggml_cpu_fp16_to_fp32((const ggml_fp16_t *) x, y, n); }
};

}  // namespace kv
