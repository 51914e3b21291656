// The two products of attention for many query rows at once, where arithmetic outweighs decoding.
// Both are matrix products over an unpacked tile. Scores have a row in each lane, so no lanes are summed.
#pragma once

#include "tiles.h"

namespace kv {

// A STRIP by PANEL part of a product stays in twelve vectors, which leaves four for the factors.
constexpr int STRIP = 6, PANEL = 2 * LANES;

using Parts = Floats[STRIP][2];

static constexpr bool is_batch(int rows) { return rows >= PANEL * 3 / 4; }

struct Matrix {
    const float * values;
    size_t        step;  // floats from one row to the next
    int           rows;

    // Rows past the end repeat the last, so that a short strip needs no loop of its own.
    const float * row(int index) const { return values + std::min(index, rows - 1) * step; }

    Matrix from_column(int column) const { return { values + column, step, rows }; }
};

static KV_INLINE Matrix matrix_of(const Tile & tile) { return { (const float *) tile.data, tile.stride / sizeof(float), tile.tokens }; }

// Writes the first `columns` of a matrix as rows, in whole vectors.
static void write_transposed(const Matrix & matrix, int columns, float * out, size_t step) {
    for (int row = 0; row < matrix.rows; row += LANES) {
        for (int column = 0; column < columns; column += LANES) {
            Floats square[LANES];
            for (int i = 0; i < LANES; i++) {
                square[i] = load(matrix.row(row + i) + column);
            }
            transpose(square);
            for (int i = 0; i < LANES; i++) {
                store(out + (column + i) * step + row, square[i]);
            }
        }
    }
}

// parts += a strip of `left`, from row `first`, times a panel.
static KV_INLINE void multiply(const Matrix & left, int first, const Matrix & panel, Parts & parts) {
    const float * strip[STRIP];
    for (int i = 0; i < STRIP; i++) {
        strip[i] = left.row(first + i);
    }
#pragma GCC unroll 4
    for (int k = 0; k < panel.rows; k++) {
        const Floats a = load(panel.values + k * panel.step), b = load(panel.values + k * panel.step + LANES);
        for (int i = 0; i < STRIP; i++) {
            const Floats factor = splat(strip[i][k]);
            parts[i][0]         = mul_add(a, factor, parts[i][0]);
            parts[i][1]         = mul_add(b, factor, parts[i][1]);
        }
    }
}

// sums += left times right, where rows of `right` and of `sums` hold `columns` values.
static void add_product(const Matrix & left, const Matrix & right, int columns, float * sums) {
    for (int row = 0; row < left.rows; row += STRIP) {
        for (int first = 0; first < columns; first += PANEL) {
            Parts parts = {};
            multiply(left, row, right.from_column(first), parts);
            for (int i = 0; i < STRIP; i++) {
                if (row + i < left.rows) {
                    float * const sum = sums + (row + i) * columns + first;
                    store(sum, add(load(sum), parts[i][0]));
                    store(sum + LANES, add(load(sum + LANES), parts[i][1]));
                }
            }
        }
    }
}

// One panel's scores, token by token. A last strip may run past the tile.
using PanelScores = float[TILE + STRIP][PANEL];

// Scores up to PANEL queries against keys that are unpacked.
struct FloatPanel {
    static constexpr int FLOATS_PER_LEVEL = PANEL;

    static void arrange(const Matrix & queries, int levels, float * panel) {
        for (int lane = 0; lane < PANEL; lane += LANES) {
            write_transposed({ queries.row(lane), queries.step, std::clamp(queries.rows - lane, 1, LANES) }, levels, panel + lane, PANEL);
        }
    }

    static void score(const Tile & tile, const float * panel, PanelScores & scores) {
        for (int token = 0; token < tile.tokens; token += STRIP) {
            Parts parts = {};
            multiply(matrix_of(tile), token, { panel, PANEL, tile.levels }, parts);
            for (int i = 0; i < STRIP; i++) {
                store(scores[token + i], parts[i][0]);
                store(scores[token + i] + LANES, parts[i][1]);
            }
        }
    }
};

// The same against QJL's keys as they are stored. Every four levels have their sum ready for each of
// the 16 ways to sign them, so one addition does the work of four products.
struct SignPanel {
    static constexpr int ENTRIES = 16, FLOATS_PER_LEVEL = ENTRIES * PANEL / 4;

    // A whole panel outgrows the first-level cache, so every token uses one slice before any uses the next.
    static constexpr int SLICE = 64;  // levels

    static void arrange(const Matrix & queries, int levels, float * panel) {
        for (int first = 0; first < levels; first += SLICE) {
            float slice[SLICE][PANEL];
            FloatPanel::arrange(queries.from_column(first), SLICE, slice[0]);
            for (int level = 0; level < SLICE; level += 4, panel += ENTRIES * PANEL) {
                for (int lane = 0; lane < PANEL; lane += LANES) {
                    for (int signs = 0; signs < ENTRIES; signs++) {
                        Floats sum = splat(0.0f);
                        for (int i = 0; i < 4; i++) {
                            sum = mul_add(load(slice[level + i] + lane), splat(signs >> i & 1 ? 1.0f : -1.0f), sum);
                        }
                        store(panel + signs * PANEL + lane, sum);
                    }
                }
            }
        }
    }

    static void score(const Tile & tile, const float * panel, PanelScores & scores) {
        std::fill_n(scores[0], tile.tokens * PANEL, 0.0f);
        for (int first = 0; first < tile.levels; first += SLICE, panel += SLICE * FLOATS_PER_LEVEL) {
            for (int token = 0; token < tile.tokens; token++) {
                const QjlReader key(block_at<QjlReader>(tile, token, first / QjlReader::LEVELS));
                const uint8_t * signs = key.block->signs + first % QjlReader::LEVELS / 8;
                const float *   entry = panel + *signs % ENTRIES * PANEL;
                Floats          a = load(entry), b = load(entry + LANES);
#pragma GCC unroll 16
                for (int i = 1; i < SLICE / 4; i++) {
                    entry = panel + (i * ENTRIES + (signs[i / 2] >> i % 2 * 4) % ENTRIES) * PANEL;
                    a     = add(a, load(entry));
                    b     = add(b, load(entry + LANES));
                }
                store(scores[token], mul_add(a, key.magnitude, load(scores[token])));
                store(scores[token] + LANES, mul_add(b, key.magnitude, load(scores[token] + LANES)));
            }
        }
    }
};

}  // namespace kv
