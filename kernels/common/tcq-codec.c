// TBQ3_TCQ: the rotated unit vector as the cheapest path through a trellis of 512 states.
//
// A state's predecessors are 8g to 8g+7, where g is its low six bits. So the search keeps, for each
// step, only the cheapest cost in each of those 64 groups.
#include <math.h>
#include <string.h>

#include "ggml-impl.h"
#include "kv-codecs.h"

#define GROUPS 64

// The cost of the best path that gives state `state` to a value, from the step before's group costs.
static inline float tcq_cost(const float * before, float value, int state) {
    const float error  = value - kv_tcq_codebook((uint32_t) state);
    const float square = error * error;  // apart, so that no CPU fuses it and rounds otherwise
    return before[state % GROUPS] + square;
}

// tcq_cost for every state, and the least of each group, ordered so that it vectorises.
static void tcq_step(const float * before, float value, float (*codebook)[GROUPS], float * after) {
    float by_member[8][8];
    for (int group = 0; group < GROUPS; group++) {
        by_member[group % 8][group / 8] = before[group];
    }
    for (int first = 0; first < GROUPS; first += 8) {
        float least[8];
        for (int i = 0; i < 8; i++) {
            least[i] = INFINITY;
        }
        for (int member = 0; member < 8; member++) {
            for (int i = 0; i < 8; i++) {
                const float error  = value - codebook[member][first + i];
                const float square = error * error;
                const float cost   = by_member[member][i] + square;
                least[i]           = least[i] < cost ? least[i] : cost;
            }
        }
        memcpy(after + first, least, sizeof(least));
    }
}

static void tcq_search(const float * values, int * states) {
    float codebook[8][GROUPS];
    for (int state = 0; state < 8 * GROUPS; state++) {
        codebook[state % 8][state / 8] = kv_tcq_codebook((uint32_t) state);
    }
    float costs[KV_HEAD + 1][GROUPS];
    memset(costs[0], 0, sizeof(costs[0]));
    for (int i = 0; i < KV_HEAD; i++) {
        tcq_step(costs[i], values[i], codebook, costs[i + 1]);
    }

    int group = 0;
    for (int other = 1; other < GROUPS; other++) {
        group = costs[KV_HEAD][other] < costs[KV_HEAD][group] ? other : group;
    }
    for (int i = KV_HEAD - 1; i >= 0; i--) {
        float least = INFINITY;
        states[i]   = 8 * group;
        for (int state = 8 * group; state < 8 * group + 8; state++) {
            const float cost = tcq_cost(costs[i], values[i], state);
            states[i]        = cost < least ? state : states[i];
            least            = cost < least ? cost : least;
        }
        group = states[i] % GROUPS;
    }
}

static void tbq3_tcq_encode(const float * x, block_tbq3_tcq * block) {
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

static void tbq3_tcq_decode(const block_tbq3_tcq * block, float * x) {
    const float scale = GGML_FP16_TO_FP32(block->scale);
    float       levels[KV_HEAD];
    for (int i = 0; i < KV_HEAD; i++) {
        levels[i] = kv_tbq3_tcq_level(block, scale, i);
    }
    kv_tcq_unrotate(levels, x);
}

KV_DEFINE_CODEC(tbq3_tcq, KV_HEAD, 52)
