// SET_ROWS and CPY into our types. A group encodes KV_HEAD values, with the CPU codecs' arithmetic in the
// CPU codecs' order, so that the bytes are the same.
#pragma once

#include "kv-gpu-bases.h"

// Above the memory that sharing and the Hadamard transform use.
#define KV_CODES(t)   ((KV_SHARED uint32_t *) ((t)->memory + 2 * KV_GPU_THREADS))
#define KV_NORM(t)    ((t)->memory[3 * KV_GPU_THREADS])
#define KV_CHOICES(t) ((KV_SHARED uint8_t *) ((t)->memory + KV_SHARED_CODEC))

#define KV_TCQ_GROUPS 64

typedef struct {
    KV_CACHE char * row;
    uint32_t        index;      // of the thread's value in the row
    float           value;
    bool            is_stored;  // not past the row's end, nor in a row that the destination lacks
} kv_encoding;

KV_INLINE kv_encoding kv_begin_encoding(KV_THREAD) {
    KV_ARGS const kv_gpu_args * a     = t->args;
    const kv_place              place = kv_place_in(t, &a->source);
    uint32_t                    row = place.i1, high_bits = 0;
    if (a->selector.format != KV_FORMAT_ABSENT) {
        const uint64_t offset = kv_offset(&a->selector, place.i2 % a->selector.ne1, place.i3 % a->selector.ne2, 0);
        KV_CACHE const uint32_t * indices = (KV_CACHE const uint32_t *) (t->selector + offset);
        const bool                is_wide = a->selector.format == KV_FORMAT_I64;
        row                               = indices[is_wide ? 2 * place.i1 : place.i1];
        high_bits                         = is_wide ? indices[2 * place.i1 + 1] : 0;
    }
    KV_CACHE const char * source = t->source + kv_offset(&a->source, place.i1, place.i2, place.i3);

    kv_encoding e;
    e.index     = place.chunk * KV_HEAD + t->id;
    e.is_stored = e.index < a->source.ne0 && row < a->result.ne1 && high_bits == 0;
    e.value     = !e.is_stored                      ? 0.0f :
                  a->source.format == KV_FORMAT_F16 ? kv_from_half(((KV_CACHE const uint16_t *) source)[e.index]) :
                                                      ((KV_CACHE const float *) source)[e.index];
    e.row       = t->result + kv_offset(&a->result, e.is_stored ? row : 0, place.i2, place.i3);
    return e;
}

KV_INLINE void kv_share_code(KV_THREAD, uint32_t code) {
    KV_CODES(t)[t->id] = code;
    kv_barrier();
}

// The CPU sums squares in a double. Here a second float holds what the first rounds away.
KV_INLINE float kv_group_norm(KV_THREAD, float value) {
    kv_share(t, value);
    if (t->id == 0) {
        float sum = 0.0f, rest = 0.0f;
        for (uint32_t i = 0; i < KV_HEAD; i++) {
            const float x = t->memory[i], square = kv_exact_product(x, x);
            const float next = sum + square, added = next - sum;
            rest += (sum - (next - added)) + (square - added) + kv_exact_fma(x, x, -square);
            sum = next;
        }
        const float root = kv_exact_root(sum), missing = kv_exact_fma(-root, root, sum) + rest;
        KV_NORM(t)       = root > 0.0f ? root + kv_exact_quotient(missing, root + root) : root;
    }
    kv_barrier();
    return KV_NORM(t);
}

// Shares each thread's code, and returns its block's scale.
KV_INLINE uint16_t kv_tbq_share_codes(KV_THREAD, uint32_t format, float value) {
    const float rotated = kv_group_rotate(t, format, value).low;
    kv_share(t, kv_exact_product(rotated, rotated));
    float squares = 0.0f;
    for (uint32_t i = 0; i < KV_TBQ_BLOCK; i++) {
        squares += t->memory[t->id / KV_TBQ_BLOCK * KV_TBQ_BLOCK + i];
    }
    const float scale = kv_exact_root(squares * (1.0f / KV_TBQ_BLOCK));
    uint32_t    code  = 0;
    if (scale != 0.0f) {
        const float unit    = kv_exact_product(rotated, kv_exact_quotient(1.0f, scale));
        const bool  is_tbq3 = format == KV_FORMAT_TBQ3_0;
        for (uint32_t above = 1; above < (is_tbq3 ? 8u : 16u); above++) {
            const float low  = is_tbq3 ? kv_tbq3_codebook[above - 1] : kv_tbq4_codebook[above - 1];
            const float high = is_tbq3 ? kv_tbq3_codebook[above] : kv_tbq4_codebook[above];
            code += unit - low > high - unit;
        }
    }
    kv_share_code(t, code);
    return kv_to_half(scale);
}

KV_INLINE void kv_encode_tbq3_0_body(KV_THREAD) {
    const kv_encoding e     = kv_begin_encoding(t);
    const uint16_t    scale = kv_tbq_share_codes(t, KV_FORMAT_TBQ3_0, e.value);
    const uint32_t    byte  = t->id % KV_TBQ_BLOCK;
    if (e.is_stored && byte < 12) {
        KV_CACHE block_tbq3_0 * block = (KV_CACHE block_tbq3_0 *) e.row + e.index / KV_TBQ_BLOCK;
        uint32_t                bits  = 0;
        KV_EACH(i, 8) {
            bits |= KV_CODES(t)[t->id - byte + byte / 3 * 8 + i] << 3 * i;
        }
        block->codes[byte] = (uint8_t) (bits >> byte % 3 * 8);
        if (byte == 0) {
            block->scale = scale;
        }
    }
}

KV_INLINE void kv_encode_tbq4_0_body(KV_THREAD) {
    const kv_encoding e     = kv_begin_encoding(t);
    const uint16_t    scale = kv_tbq_share_codes(t, KV_FORMAT_TBQ4_0, e.value);
    const uint32_t    byte  = t->id % KV_TBQ_BLOCK;
    if (e.is_stored && byte < 16) {
        KV_CACHE block_tbq4_0 * block = (KV_CACHE block_tbq4_0 *) e.row + e.index / KV_TBQ_BLOCK;
        block->codes[byte]            = (uint8_t) (KV_CODES(t)[t->id] | KV_CODES(t)[t->id + 16] << 4);
        if (byte == 0) {
            block->scale = scale;
        }
    }
}

KV_INLINE void kv_encode_qjl1_256_body(KV_THREAD) {
    const kv_encoding e      = kv_begin_encoding(t);
    const uint32_t    norm   = kv_to_bits(kv_group_norm(t, e.value));
    const kv_levels   sketch = kv_group_rotate(t, KV_FORMAT_QJL1_256, e.value);
    kv_share_code(t, (sketch.low > 0.0f ? 1u : 0u) | (sketch.high > 0.0f ? 2u : 0u));
    if (e.is_stored && t->id < KV_QJL_SKETCH / 8) {
        KV_CACHE block_qjl1_256 * block = (KV_CACHE block_qjl1_256 *) e.row + e.index / KV_HEAD;
        uint32_t                  signs = 0;
        KV_EACH(i, 8) {
            signs |= (KV_CODES(t)[t->id % 16 * 8 + i] >> t->id / 16 & 1) << i;
        }
        block->signs[t->id] = (uint8_t) signs;
        if (t->id == 0) {
            const bool is_nan = (norm & 0x7FFFFFFF) > 0x7F800000;
            block->norm       = (uint16_t) (is_nan ? norm >> 16 | 0x40 : (norm + 0x7FFF + (norm >> 16 & 1)) >> 16);
        }
    }
}

KV_INLINE void kv_encode_q4_polar_body(KV_THREAD) {
    const kv_encoding e       = kv_begin_encoding(t);
    const float       norm    = kv_group_norm(t, e.value);
    const float       unit    = norm > 1e-10f ? kv_exact_product(e.value, kv_exact_quotient(1.0f, norm)) : 0.0f;
    const float       rotated = kv_group_rotate(t, KV_FORMAT_Q4_POLAR, unit).low;
    uint32_t          code    = 0;
    KV_EACH(boundary, 15) {
        code += kv_polar_boundaries[boundary] < rotated;
    }
    kv_share(t, (rotated - kv_polar_centroids[code]) * kv_polar_signs[t->id]);
    kv_share_code(t, code);
    if (e.is_stored && t->id < KV_HEAD / 2) {
        KV_CACHE block_q4_polar * block = (KV_CACHE block_q4_polar *) e.row + e.index / KV_HEAD;
        block->codes[t->id]             = (uint8_t) (KV_CODES(t)[2 * t->id] | KV_CODES(t)[2 * t->id + 1] << 4);
        if (t->id == 0) {
            float residual = 0.0f;
            for (uint32_t i = 0; i < KV_HEAD; i++) {
                residual += t->memory[i];
            }
            block->norm        = kv_to_half(norm);
            block->residual[0] = residual >= 0.0f;
        } else if (t->id < 16) {
            block->residual[t->id] = 0;
        }
    }
}

// Viterbi's search over the shared values, which shares the best path's states as codes. As in tcq-codec.h,
// only the least cost of each group of eight states is kept; here each group has a thread.
KV_INLINE void kv_tcq_search(KV_THREAD, uint32_t length) {
    KV_SHARED float * costs = t->memory + KV_GPU_THREADS;  // before and after a value, in turn
    const uint32_t    first = t->id % KV_TCQ_GROUPS * 8;
    float             codebook[8];
    KV_EACH(member, 8) {
        codebook[member] = kv_tcq_codebook(first + member);
    }
    costs[t->id]       = 0.0f;
    KV_CODES(t)[t->id] = 0;
    kv_barrier();
    for (uint32_t i = 0; i < length; i++) {
        if (t->id < KV_TCQ_GROUPS) {
            KV_SHARED const float * before = costs + i % 2 * KV_TCQ_GROUPS + first % KV_TCQ_GROUPS;
            const float             value  = t->memory[i];
            float                   least  = 0.0f;
            uint32_t                choice = 0;
            KV_EACH(member, 8) {
                const float error = value - codebook[member], square = kv_exact_product(error, error);
                const float cost = before[member] + square;
                choice           = member == 0 || cost < least ? member : choice;
                least            = member == 0 || cost < least ? cost : least;
            }
            costs[(i + 1) % 2 * KV_TCQ_GROUPS + t->id] = least;
            KV_CHOICES(t)[i * KV_TCQ_GROUPS + t->id]   = (uint8_t) choice;
        }
        kv_barrier();
    }
    if (t->id == 0) {
        uint32_t group = 0;
        for (uint32_t other = 1; other < KV_TCQ_GROUPS; other++) {
            group = costs[other] < costs[group] ? other : group;
        }
        for (uint32_t i = length; i > 0; i--) {
            const uint32_t state = 8 * group + KV_CHOICES(t)[(i - 1) * KV_TCQ_GROUPS + group];
            KV_CODES(t)[i - 1]   = state;
            group                = state % KV_TCQ_GROUPS;
        }
    }
    kv_barrier();
}

KV_INLINE void kv_encode_tbq3_tcq_body(KV_THREAD) {
    const kv_encoding e       = kv_begin_encoding(t);
    const float       norm    = kv_group_norm(t, e.value);
    const bool        is_zero = norm <= 1e-10f;  // A context shift encodes many empty cells.
    kv_share(t, kv_group_rotate(t, KV_FORMAT_TBQ3_TCQ, is_zero ? 0.0f : kv_exact_quotient(e.value, norm)).low);
    kv_tcq_search(t, is_zero ? 0 : KV_HEAD);
    const float path_norm = kv_group_norm(t, kv_tcq_codebook(KV_CODES(t)[t->id]));
    if (e.is_stored && t->id < 50) {
        KV_CACHE block_tbq3_tcq * block = (KV_CACHE block_tbq3_tcq *) e.row + e.index / KV_HEAD;
        // The state that starts at or just before this byte, and the next, cover it.
        const uint32_t i    = kv_least(8 * t->id / 3, KV_HEAD - 2);
        const uint32_t bits = KV_CODES(t)[i] | KV_CODES(t)[i + 1] << 3;
        block->stream[t->id] = (uint8_t) (bits >> (8 * t->id - 3 * i));
        if (t->id == 0) {
            block->scale = kv_to_half(is_zero ? 0.0f : kv_exact_quotient(norm, path_norm));
        }
    }
}
