// Two registers to a vector, so that a vector's fields come from one word.
#pragma once

#include <arm_neon.h>

namespace kv {

constexpr int LANES = 8;

struct Floats { float32x4_t low, high; };
struct Indices { uint32x4_t low, high; };

static KV_INLINE float32x4_t widen(uint16x4_t halves) { return vcvt_f32_f16(vreinterpret_f16_u16(halves)); }

static KV_INLINE Floats splat(float x) { return { vdupq_n_f32(x), vdupq_n_f32(x) }; }
static KV_INLINE Floats splat_half(uint16_t x) { return { widen(vdup_n_u16(x)), widen(vdup_n_u16(x)) }; }
static KV_INLINE Floats load(const float * x) { return { vld1q_f32(x), vld1q_f32(x + 4) }; }
static KV_INLINE Floats load_halves(const uint16_t * x) { return { widen(vld1_u16(x)), widen(vld1_u16(x + 4)) }; }
static KV_INLINE void   store(float * x, Floats a) { vst1q_f32(x, a.low), vst1q_f32(x + 4, a.high); }
static KV_INLINE Floats add(Floats a, Floats b) { return { vaddq_f32(a.low, b.low), vaddq_f32(a.high, b.high) }; }
static KV_INLINE Floats mul(Floats a, Floats b) { return { vmulq_f32(a.low, b.low), vmulq_f32(a.high, b.high) }; }
static KV_INLINE Floats max(Floats a, Floats b) { return { vmaxq_f32(a.low, b.low), vmaxq_f32(a.high, b.high) }; }

static KV_INLINE Floats load_bytes(const int8_t * x) {
    const int16x8_t shorts = vmovl_s8(vld1_s8(x));
    return { vcvtq_f32_s32(vmovl_s16(vget_low_s16(shorts))), vcvtq_f32_s32(vmovl_high_s16(shorts)) };
}

static KV_INLINE Floats mul_add(Floats a, Floats b, Floats c) {
    return { vfmaq_f32(c.low, a.low, b.low), vfmaq_f32(c.high, a.high, b.high) };
}

static KV_INLINE Floats as_exponent(Floats a) {
    return { vreinterpretq_f32_u32(vshlq_n_u32(vreinterpretq_u32_f32(a.low), 23)),
             vreinterpretq_f32_u32(vshlq_n_u32(vreinterpretq_u32_f32(a.high), 23)) };
}

static KV_INLINE void sums4(Floats a, Floats b, Floats c, Floats d, float * out) {
    const float32x4_t ab = vpaddq_f32(vaddq_f32(a.low, a.high), vaddq_f32(b.low, b.high));
    const float32x4_t cd = vpaddq_f32(vaddq_f32(c.low, c.high), vaddq_f32(d.low, d.high));
    vst1q_f32(out, vpaddq_f32(ab, cd));
}

static KV_INLINE float highest(Floats a) { return vmaxvq_f32(vmaxq_f32(a.low, a.high)); }

static KV_INLINE void zip(Floats a, Floats b, Floats & low, Floats & high) {
    low  = { vzip1q_f32(a.low, b.low), vzip2q_f32(a.low, b.low) };
    high = { vzip1q_f32(a.high, b.high), vzip2q_f32(a.high, b.high) };
}

template <int Step> static KV_INLINE Indices fields(const uint8_t * bytes, int skip) {
    const uint32x4_t word   = vdupq_n_u32(word_at(bytes));
    const int32x4_t  shifts = { -skip, -skip - Step, -skip - 2 * Step, -skip - 3 * Step };
    return { vshlq_u32(word, shifts), vshlq_u32(word, vsubq_s32(shifts, vdupq_n_s32(4 * Step))) };
}

static KV_INLINE Indices top4(Indices a, uint32_t factor) {
    return { vshrq_n_u32(vmulq_n_u32(a.low, factor), 28), vshrq_n_u32(vmulq_n_u32(a.high, factor), 28) };
}

// Scales after the lookup, so that the table stays in the same registers for every block.
template <int N> struct Table {
    const uint8_t * bytes;
    Floats          scale;

    KV_INLINE Table(const float * values, Floats scale) : bytes((const uint8_t *) values), scale(scale) {}

    KV_INLINE Floats lookup(Indices i) const { return mul({ lookup(i.low), lookup(i.high) }, scale); }

    KV_INLINE float32x4_t lookup(uint32x4_t i) const {
        const uint32x4_t offsets = vmlaq_n_u32(vdupq_n_u32(0x03020100), vandq_u32(i, vdupq_n_u32(N - 1)), 0x04040404);
        if constexpr (N == 8) {
            return vreinterpretq_f32_u8(vqtbl2q_u8(vld1q_u8_x2(bytes), vreinterpretq_u8_u32(offsets)));
        }
        return vreinterpretq_f32_u8(vqtbl4q_u8(vld1q_u8_x4(bytes), vreinterpretq_u8_u32(offsets)));
    }
};

static KV_INLINE Floats with_signs(const uint8_t * bytes, Floats x) {
    const uint32_t * flips = sign_flips.masks[*bytes];
    return { vreinterpretq_f32_u32(veorq_u32(vreinterpretq_u32_f32(x.low), vld1q_u32(flips))),
             vreinterpretq_f32_u32(veorq_u32(vreinterpretq_u32_f32(x.high), vld1q_u32(flips + 4))) };
}

}  // namespace kv
