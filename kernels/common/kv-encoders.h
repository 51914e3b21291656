// The codecs as inline code. ggml-base compiles them, and each CPU variant compiles its own encoders.
#pragma once

#include "polar-codec.h"
#include "qjl-codec.h"
#include "tbq-codec.h"
#include "tcq-codec.h"

#define KV_DEFINE_ENCODER(function, name, block)                  \
    void function(const float * x, void * y, int64_t n) {         \
        GGML_ASSERT(n % block == 0);                              \
        for (int64_t i = 0; i < n / block; i++) {                 \
            name##_encode(x + i * block, (block_##name *) y + i); \
        }                                                         \
    }
