// One reader for each type: a block's levels, a vector at a time, and the way into and out of their basis.
#pragma once

#include "../../llama-kv/kv-sketch.h"
#define GGML_COMMON_DECL_CPP
#include "ggml-common.h"
#include "ggml-impl.h"
#include "vector.h"

namespace kv {

// ggml's own types, whose levels are their values.
struct Unrotated {
    static constexpr int VALUES = 32, LEVELS = 32;

    static void rotate(const float * x, float * y) { memcpy(y, x, VALUES * sizeof(float)); }
    static void unrotate(const float * x, float * y) { rotate(x, y); }
};

// Rows that are floats already. Tiles of other types are unpacked into these.
struct FloatReader : Unrotated {
    struct Block { float values[VALUES]; };

    const Block * block;

    KV_INLINE explicit FloatReader(const Block * block) : block(block) {}

    KV_INLINE Floats levels(int first) const { return load(block->values + first); }
};

struct HalfReader : Unrotated {
    struct Block { uint16_t values[VALUES]; };

    const Block * block;

    KV_INLINE explicit HalfReader(const Block * block) : block(block) {}

    KV_INLINE Floats levels(int first) const { return load_halves(block->values + first); }
};

struct Q8Reader : Unrotated {
    static_assert(QK8_0 == VALUES);
    using Block = block_q8_0;

    const Block * block;
    Floats        scale;

    KV_INLINE explicit Q8Reader(const Block * block) : block(block), scale(splat_half(block->d)) {}

    KV_INLINE Floats levels(int first) const { return mul(load_bytes(block->qs + first), scale); }
};

struct Tbq3Reader {
    static constexpr int VALUES = KV_TBQ_BLOCK, LEVELS = KV_TBQ_BLOCK;
    using Block = block_tbq3_0;

    const Block * block;
    Table<8>      table;

    KV_INLINE explicit Tbq3Reader(const Block * block) : block(block), table(kv_tbq3_codebook, splat_half(block->scale)) {}

    // Starts a byte early, in the scale, so that the last word does not end beyond the block.
    KV_INLINE Floats levels(int first) const {
        return table.lookup(fields<3>((const uint8_t *) block + 1 + first / 8 * 3, 8));
    }

    static void rotate(const float * x, float * y) { kv_tbq_rotate(x, y); }
    static void unrotate(const float * x, float * y) { kv_tbq_unrotate(x, y); }
};

// Reads the codes in the order that they are stored, and reorders the query and the result to suit.
struct Tbq4Reader {
    static constexpr int VALUES = KV_TBQ_BLOCK, LEVELS = KV_TBQ_BLOCK;
    using Block = block_tbq4_0;

    const Block * block;
    Table<16>     table;

    KV_INLINE explicit Tbq4Reader(const Block * block) : block(block), table(kv_tbq4_codebook, splat_half(block->scale)) {}

    KV_INLINE Floats levels(int first) const { return table.lookup(fields<4>(block->codes + first / 2, 0)); }

    static void rotate(const float * x, float * y) {
        float rotated[LEVELS];
        kv_tbq_rotate(x, rotated);
        for (int i = 0; i < LEVELS; i++) {
            y[i] = rotated[i / 2 + i % 2 * LEVELS / 2];
        }
    }

    static void unrotate(const float * x, float * y) {
        float rotated[LEVELS];
        for (int i = 0; i < LEVELS; i++) {
            rotated[i / 2 + i % 2 * LEVELS / 2] = x[i];
        }
        kv_tbq_unrotate(rotated, y);
    }
};

struct TcqReader {
    static constexpr int VALUES = KV_HEAD, LEVELS = KV_HEAD;
    using Block = block_tbq3_tcq;

    const Block * block;
    Table<16>     table;

    KV_INLINE explicit TcqReader(const Block * block) : block(block), table(kv_tcq_levels, splat_half(block->scale)) {}

    // kv_tcq_codebook's hash, shifted up so that the bits above a state fall off the top.
    KV_INLINE Floats levels(int first) const {
        return table.lookup(top4(fields<3>(block->stream + first / 8 * 3, 0), kv_tcq_multiplier[0] << 23));
    }

    static void rotate(const float * x, float * y) { kv_tcq_rotate(x, y); }
    static void unrotate(const float * x, float * y) { kv_tcq_unrotate(x, y); }
};

struct QjlReader {
    static constexpr int VALUES = KV_HEAD, LEVELS = KV_QJL_SKETCH;
    using Block = block_qjl1_256;

    const Block * block;
    Floats        magnitude;

    KV_INLINE explicit QjlReader(const Block * block) :
        block(block),
        magnitude(splat(GGML_BF16_TO_FP32(ggml_bf16_t{ block->norm }) * KV_QJL_FACTOR)) {}

    KV_INLINE Floats levels(int first) const { return with_signs(block->signs + first / 8, magnitude); }

    static void rotate(const float * x, float * y) { kv_qjl_rotate(x, y); }
    static void unrotate(const float * x, float * y) { kv_qjl_unrotate(x, y); }
};

struct PolarReader {
    static constexpr int VALUES = KV_HEAD, LEVELS = KV_HEAD;
    using Block = block_q4_polar;

    const Block * block;
    Table<16>     table;

    KV_INLINE explicit PolarReader(const Block * block) :
        block(block),
        table(kv_polar_centroids, mul(splat_half(block->norm), splat(KV_POLAR_FACTOR))) {}

    KV_INLINE Floats levels(int first) const { return table.lookup(fields<4>(block->codes + first / 2, 0)); }

    static void rotate(const float * x, float * y) { kv_polar_rotate(x, y); }
    static void unrotate(const float * x, float * y) { kv_polar_rotate(x, y); }
};

}  // namespace kv
