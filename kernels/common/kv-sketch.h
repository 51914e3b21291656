// QJL's projection. Apart from kv-blocks.h, because its matrix is 128 KB.
#pragma once

#include "kv-blocks.h"
#include "kv-projection.h"

KV_FUNCTION void kv_qjl_rotate(KV_OWN const float * x, KV_OWN float * sketch) {
    float sums[KV_QJL_SKETCH] = { 0.0f };
    for (int first = 0; first < KV_HEAD; first += 8) {  // The matrix is read in order, and each sum is stored seldom.
        for (int j = 0; j < KV_QJL_SKETCH; j++) {
            for (int i = 0; i < 8; i++) {
                sums[j] += x[first + i] * kv_qjl_projection[(first + i) * KV_QJL_SKETCH + j];
            }
        }
    }
    for (int j = 0; j < KV_QJL_SKETCH; j++) {
        sketch[j] = sums[j];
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
