// TBQ3_TCQ: the rotated unit vector as the cheapest path through a trellis of 512 states.
//
// A state's predecessors are 8g to 8g+7, where g is its low six bits. So the search keeps, for each
// step, only the cheapest cost in each of those 64 groups.
#pragma once

#include <assert.h>
#include <math.h>
#include <string.h>

#include "ggml-impl.h"
#include "kv-codecs.h"

// Of each group, by its low three bits and then its high three.
typedef float tcq_costs[8][8];

// The cost of the best path that gives a value this level, after one that cost `before`.
static inline float tcq_cost(float before, float value, float level) {
    const float error  = value - level;
    const float square = error * error;  // apart, so that no CPU fuses it and rounds otherwise
    return before + square;
}

// States that differ only in their top three bits have the same predecessors, so they make one vector.
static inline void tcq_step(tcq_costs before, float value, float (*codebook)[8][8], tcq_costs after) {
    for (int middle = 0; middle < 8; middle++) {
        float least[8];
        for (int top = 0; top < 8; top++) {
            least[top] = tcq_cost(before[0][middle], value, codebook[middle][0][top]);
        }
        for (int low = 1; low < 8; low++) {
            for (int top = 0; top < 8; top++) {
                const float cost = tcq_cost(before[low][middle], value, codebook[middle][low][top]);
                least[top]       = least[top] < cost ? least[top] : cost;
            }
        }
        memcpy(after[middle], least, sizeof(least));
    }
}

static inline void tcq_search(const float * values, int * states) {
    float codebook[8][8][8];
    for (int state = 0; state < 512; state++) {
        codebook[state / 8 % 8][state % 8][state / 64] = kv_tcq_codebook((uint32_t) state);
    }
    tcq_costs costs[KV_HEAD + 1];
    memset(costs[0], 0, sizeof(costs[0]));
    for (int i = 0; i < KV_HEAD; i++) {
        tcq_step(costs[i], values[i], codebook, costs[i + 1]);
    }

    unsigned group = 0;
    for (unsigned other = 1; other < 64; other++) {
        group = costs[KV_HEAD][other % 8][other / 8] < costs[KV_HEAD][group % 8][group / 8] ? other : group;
    }
    for (int i = KV_HEAD - 1; i >= 0; i--) {
        const unsigned middle = group % 8, top = group / 8;
        float          members[8], least = INFINITY;
        for (int low = 0; low < 8; low++) {
            members[low] = tcq_cost(costs[i][low][middle], values[i], codebook[middle][low][top]);
            least        = least < members[low] ? least : members[low];
        }
        unsigned cheapest = 1 << 7;  // a bit for each, since a branch here could not be predicted
        for (int low = 0; low < 7; low++) {
            cheapest |= (unsigned) (members[low] <= least) << low;
        }
        states[i] = 8 * group + __builtin_ctz(cheapest);
        group     = states[i] % 64;
    }
}

static inline void tbq3_tcq_encode(const float * x, block_tbq3_tcq * block) {
    memset(block, 0, sizeof(*block));
    const float norm = (float) sqrt(kv_sum_of_squares(x));
    if (norm <= 1e-10f) {
        return;  // Every path decodes to zero, and a context shift encodes many empty cells.
    }
    float unit[KV_HEAD], rotated[KV_HEAD];
    for (int i = 0; i < KV_HEAD; i++) {
        unit[i] = x[i] / norm;
    }
    kv_tcq_rotate(unit, rotated);

    int   states[KV_HEAD];
    float levels[KV_HEAD];
    tcq_search(rotated, states);
    for (int i = 0; i < KV_HEAD; i++) {
        const int bits = states[i] << 3 * i % 8;  // Neighbours agree where they overlap.
        block->stream[3 * i / 8] |= (uint8_t) bits;
        block->stream[3 * i / 8 + 1] |= (uint8_t) (bits >> 8);
        levels[i] = kv_tcq_codebook((uint32_t) states[i]);
    }
    block->scale = GGML_FP32_TO_FP16(norm / (float) sqrt(kv_sum_of_squares(levels)));
}

static inline void tbq3_tcq_decode(const block_tbq3_tcq * block, float * x) {
    const float scale = GGML_FP16_TO_FP32(block->scale);
    float       levels[KV_HEAD];
    for (int i = 0; i < KV_HEAD; i++) {
        levels[i] = kv_tbq3_tcq_level(block, scale, i);
    }
    kv_tcq_unrotate(levels, x);
}

static_assert(sizeof(block_tbq3_tcq) == 52, "wrong block size");
