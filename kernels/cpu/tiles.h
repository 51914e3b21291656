// The two products of attention over a tile of tokens, written once for every type and instruction set.
// Levels are decoded in registers, and each decoded vector serves up to four query rows.
#pragma once

#include <algorithm>
#include <type_traits>

#include "readers.h"

namespace kv {

constexpr int TILE       = 64;  // tokens; also the distance between rows of scores
constexpr int CACHE_LINE = 64;

struct Tile {
    const char * data;
    size_t       stride;
    int          tokens;
    int          levels;  // in a row
};

template <typename Reader> static KV_INLINE auto block_at(const Tile & tile, int token, int block) {
    return (const typename Reader::Block *) (tile.data + token * tile.stride) + block;
}

// A live cache interleaves its heads, so one head's rows are too far apart for the CPU to foresee.
template <typename Reader> static KV_INLINE void fetch_for_next_tile(const Tile & tile, int token) {
    if constexpr (!std::is_same_v<Reader, FloatReader>) {
        const uintptr_t row = (uintptr_t) tile.data + (token + TILE) * tile.stride;  // may be past the end
        const size_t    size = tile.levels / Reader::LEVELS * sizeof(typename Reader::Block);
        for (size_t at = 0; at < size; at += CACHE_LINE) {
            __builtin_prefetch((const void *) (row + at), 0, 2);
        }
        __builtin_prefetch((const void *) (row + size - 1), 0, 2);
    }
}

template <typename Reader> static void fetch_next_tile(const Tile & tile) {
    for (int token = 0; token < tile.tokens; token++) {
        fetch_for_next_tile<Reader>(tile, token);
    }
}

// scores[row][token] = queries[row] . levels[token], two tokens at a time.
template <typename Reader, int Rows> static void score_rows(const Tile & tile, const float * queries, float * scores) {
    for (int token = 0; token < tile.tokens; token += 2) {
        const int next = std::min(token + 1, tile.tokens - 1);
        fetch_for_next_tile<Reader>(tile, token);
        fetch_for_next_tile<Reader>(tile, next);
        Floats sums[4][2];
        for (auto & pair : sums) {
            pair[0] = pair[1] = splat(0.0f);
        }
        for (int block = 0; block < tile.levels / Reader::LEVELS; block++) {
            const Reader first(block_at<Reader>(tile, token, block)), second(block_at<Reader>(tile, next, block));
#pragma GCC unroll 4
            for (int i = 0; i < Reader::LEVELS; i += LANES) {
                const Floats a = first.levels(i), b = second.levels(i);
                for (int row = 0; row < Rows; row++) {
                    const Floats query = load(queries + row * tile.levels + block * Reader::LEVELS + i);
                    sums[row][0]       = mul_add(a, query, sums[row][0]);
                    sums[row][1]       = mul_add(b, query, sums[row][1]);
                }
            }
        }
        for (int row = 0; row < Rows; row += 2) {
            float totals[4];
            sums4(sums[row][0], sums[row][1], sums[row + 1][0], sums[row + 1][1], totals);
            for (int i = 0; i < std::min(Rows, 2); i++) {
                memcpy(scores + (row + i) * TILE + token, totals + 2 * i, 2 * sizeof(float));
            }
        }
    }
}

// sums[row] += the sum over tokens of weights[row][token] * levels[token], two vectors at a time.
template <typename Reader, int Rows> static void weigh_rows(const Tile & tile, const float * weights, float * sums) {
    fetch_next_tile<Reader>(tile);
    for (int first = 0; first < tile.levels; first += 2 * LANES) {
        const int block = first / Reader::LEVELS, i = first % Reader::LEVELS;
        Floats    parts[Rows][2];
        for (int row = 0; row < Rows; row++) {
            parts[row][0] = load(sums + row * tile.levels + first);
            parts[row][1] = load(sums + row * tile.levels + first + LANES);
        }
        for (int token = 0; token < tile.tokens; token++) {
            const Reader reader(block_at<Reader>(tile, token, block));
            const Floats a = reader.levels(i), b = reader.levels(i + LANES);
            for (int row = 0; row < Rows; row++) {
                const Floats weight = splat(weights[row * TILE + token]);
                parts[row][0]       = mul_add(a, weight, parts[row][0]);
                parts[row][1]       = mul_add(b, weight, parts[row][1]);
            }
        }
        for (int row = 0; row < Rows; row++) {
            store(sums + row * tile.levels + first, parts[row][0]);
            store(sums + row * tile.levels + first + LANES, parts[row][1]);
        }
    }
}

template <typename Reader> static void unpack(const Tile & tile, float * rows, int step) {
    for (int token = 0; token < tile.tokens; token++) {
        fetch_for_next_tile<Reader>(tile, token);
        float * levels = rows + token * step;
        for (int block = 0; block < tile.levels / Reader::LEVELS; block++) {
            const Reader reader(block_at<Reader>(tile, token, block));
            for (int i = 0; i < Reader::LEVELS; i += LANES, levels += LANES) {
                store(levels, reader.levels(i));
            }
        }
    }
}

}  // namespace kv
