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
};

static KV_INLINE Matrix matrix_of(const Tile & tile) { return { (const float *) tile.data, tile.stride / sizeof(float), tile.tokens }; }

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

// One panel's scores, token by token, and the way back to a row for each query.
struct PanelScores {
    float by_token[TILE + STRIP][PANEL];

    KV_INLINE void set(int token, Floats a, Floats b) {
        store(by_token[token], a);
        store(by_token[token] + LANES, b);
    }

    KV_INLINE void write(int tokens, float * scores) const {
        for (int token = 0; token < tokens; token++) {
            for (int row = 0; row < PANEL; row++) {
                scores[row * TILE + token] = by_token[token][row];
            }
        }
    }
};

// Scores up to PANEL queries against keys that are unpacked.
struct FloatPanel {
    static int floats(int levels) { return levels * PANEL; }

    static void arrange(const Matrix & queries, int levels, float * panel) {
        for (int lane = 0; lane < PANEL; lane++) {
            for (int level = 0; level < levels; level++) {
                panel[level * PANEL + lane] = queries.row(lane)[level];
            }
        }
    }

    static void score(const Tile & tile, const float * panel, PanelScores & scores) {
        for (int token = 0; token < tile.tokens; token += STRIP) {
            Parts parts = {};
            multiply(matrix_of(tile), token, { panel, PANEL, tile.levels }, parts);
            for (int i = 0; i < STRIP; i++) {
                scores.set(token + i, parts[i][0], parts[i][1]);
            }
        }
    }
};

// The same against QJL's keys as they are stored. Every four levels have their sum ready for each of
// the 16 ways to sign them, so one addition does the work of four products.
struct SignPanel {
    static constexpr int ENTRIES = 16, TOKENS = 4;

    static int floats(int levels) { return levels / 4 * ENTRIES * PANEL; }

    static void arrange(const Matrix & queries, int levels, float * panel) {
        for (int first = 0; first < levels; first += 4, panel += ENTRIES * PANEL) {
            float four[4][PANEL];
            FloatPanel::arrange({ queries.values + first, queries.step, queries.rows }, 4, four[0]);
            for (int lane = 0; lane < PANEL; lane += LANES) {
                for (int signs = 0; signs < ENTRIES; signs++) {
                    Floats sum = splat(0.0f);
                    for (int i = 0; i < 4; i++) {
                        sum = mul_add(load(four[i] + lane), splat(signs >> i & 1 ? 1.0f : -1.0f), sum);
                    }
                    store(panel + signs * PANEL + lane, sum);
                }
            }
        }
    }

    static void score(const Tile & tile, const float * panel, PanelScores & scores) {
        for (int token = 0; token < tile.tokens; token += TOKENS) {
            Floats totals[TOKENS][2] = {};
            for (int block = 0; block < tile.levels / QjlReader::LEVELS; block++) {
                const QjlReader::Block * blocks[TOKENS];
                for (int i = 0; i < TOKENS; i++) {
                    blocks[i] = block_at<QjlReader>(tile, std::min(token + i, tile.tokens - 1), block);
                    fetch_for_next_tile<QjlReader>(tile, token + i);
                }
                Floats sums[TOKENS][2] = {};
                add_entries(blocks, panel + block * floats(QjlReader::LEVELS), sums);
                for (int i = 0; i < TOKENS; i++) {
                    totals[i][0] = mul_add(sums[i][0], QjlReader(blocks[i]).magnitude, totals[i][0]);
                    totals[i][1] = mul_add(sums[i][1], QjlReader(blocks[i]).magnitude, totals[i][1]);
                }
            }
            for (int i = 0; i < TOKENS; i++) {
                scores.set(token + i, totals[i][0], totals[i][1]);
            }
        }
    }

    static KV_INLINE void add_entries(const QjlReader::Block * const * blocks, const float * table, Floats (&sums)[TOKENS][2]) {
        for (int byte = 0; byte < QjlReader::LEVELS / 8; byte++) {
            for (int shift = 0; shift < 8; shift += 4, table += ENTRIES * PANEL) {
                for (int i = 0; i < TOKENS; i++) {
                    const float * entry = table + (blocks[i]->signs[byte] >> shift & 15) * PANEL;
                    sums[i][0]          = add(sums[i][0], load(entry));
                    sums[i][1]          = add(sums[i][1], load(entry + LANES));
                }
            }
        }
    }
};

// As weigh_rows, for any number of rows and an unpacked tile.
static void weigh_batch(const Tile & tile, int rows, const float * weights, float * sums) {
    for (int row = 0; row < rows; row += STRIP) {
        for (int first = 0; first < tile.levels; first += PANEL) {
            Matrix panel = matrix_of(tile);
            panel.values += first;
            Parts parts = {};
            multiply({ weights, TILE, rows }, row, panel, parts);
            for (int i = 0; i < STRIP; i++) {
                if (row + i < rows) {
                    float * const sum = sums + (row + i) * tile.levels + first;
                    store(sum, add(load(sum), parts[i][0]));
                    store(sum + LANES, add(load(sum + LANES), parts[i][1]));
                }
            }
        }
    }
}

}  // namespace kv
