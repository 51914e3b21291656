// QJL's projection. Apart from kv-blocks.h, because its matrix is 128 KB.
#pragma once

#include "kv-blocks.h"
#include "kv-projection.h"

KV_FUNCTION void kv_qjl_rotate(KV_OWN const float * x, KV_OWN float * sketch) {
    for (int first = 0; first < KV_QJL_SKETCH; first += 32) {  // as many sums as stay in registers
        float sums[32] = { 0.0f };
        for (int i = 0; i < KV_HEAD; i++) {
            for (int j = 0; j < 32; j++) {
                sums[j] += x[i] * kv_qjl_projection[i * KV_QJL_SKETCH + first + j];
            }
        }
        for (int j = 0; j < 32; j++) {
            sketch[first + j] = sums[j];
        }
    }
}

KV_FUNCTION void kv_qjl_unrotate(KV_OWN const float * levels, KV_OWN float * x) {
    for (int i = 0; i < KV_HEAD; i++) {
        float sums[16] = { 0.0f };
        for (int first = 0; first < KV_QJL_SKETCH; first += 16) {
            for (int j = 0; j < 16; j++) {
                sums[j] += levels[first + j] * kv_qjl_projection[i * KV_QJL_SKETCH + first + j];
            }
        }
        x[i] = 0.0f;
        for (int j = 0; j < 16; j++) {
            x[i] += sums[j];
        }
    }
}
