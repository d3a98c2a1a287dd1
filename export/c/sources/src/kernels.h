/* The operators that generated code calls. */
#ifndef EM_KERNELS_H
#define EM_KERNELS_H

#include <float.h>
#include <math.h>
#include <stddef.h>
#include <stdint.h>
#include <string.h>

#include "earmark_build.h"

/* The steps between the lowest and the highest input of each of the encoder's products. 255 is 8 bits. */
#ifndef EARMARK_ACTIVATION_LEVELS
#define EARMARK_ACTIVATION_LEVELS 255
#endif

#define EM_ALIGNMENT 32
#define EM_TILE_ROWS 4
#define EM_TILE_COLUMNS 16
#define EM_SPECTRA (EARMARK_VECTORS ? 8 : 1)

#if defined(__GNUC__)
/* Each loop stays a function, which keeps the code small and the stack shallow. */
#define EM_LOOP static __attribute__((noinline)) void
#define EM_TABLE static __attribute__((aligned(EM_ALIGNMENT))) const
#else
#define EM_LOOP static void
#define EM_TABLE static const
#endif

#if defined(__GNUC__) && !defined(__clang__)
/* Unrolled first, the loop over lanes would not become vector instructions. */
#define EM_ACROSS_LANES _Pragma("GCC unroll 4")
#else
#define EM_ACROSS_LANES
#endif

typedef struct {
    const uint8_t *bytes;
    size_t size;
} em_blob;

/* EM_TILE_ROWS rows of `inputs`, times int8 weights in tiles, to rows of `outputs`: a multiple of EM_TILE_COLUMNS.
 * `rounded` is room for the rows as integers, each of an even length. */
void em_linear(float *restrict found, const float *restrict given, int16_t *restrict rounded, const int8_t *weights,
               const float *restrict scales, const float *restrict biases, int inputs, int outputs, int levels);

/* EM_SPECTRA frames of `size`, whose only factors are 2 and 5, to rows of `size / 2 + 1`.
 * `work` is twice as large as the frames. `circle` is the cosine and negated sine of each `size`th of a turn. */
void em_power_spectra(float *restrict powers, const float *restrict frames, float *work, const float *window,
                      const float *circle, int size);

void em_softmax(float *row, int count);
void em_unit_length(float *row, int count);

/* The `k` largest, largest first. Ties keep their order. */
void em_top_k(float *restrict values, int32_t *restrict indices, int k, const float *restrict row, int count);

/* The first place in `memory` where a vector is aligned, or NULL if `needed` bytes do not fit from there. */
static inline void *em_aligned(void *memory, size_t size, size_t needed)
{
    if (!memory || size < needed + EM_ALIGNMENT) {
        return NULL;
    }
    return (char *)memory + (EM_ALIGNMENT - (uintptr_t)memory % EM_ALIGNMENT) % EM_ALIGNMENT;
}

static inline float em_max(float a, float b)
{
    return a > b ? a : b;
}

static inline float em_min(float a, float b)
{
    return a < b ? a : b;
}

static inline float em_pick(int condition, float yes, float no)
{
    return condition ? yes : no;
}

static inline int32_t em_max_int(int32_t a, int32_t b)
{
    return a > b ? a : b;
}

static inline int32_t em_min_int(int32_t a, int32_t b)
{
    return a < b ? a : b;
}

static inline int32_t em_pick_int(int condition, int32_t yes, int32_t no)
{
    return condition ? yes : no;
}

static inline int32_t em_abs_int(int32_t x)
{
    return x < 0 ? -x : x;
}

/* As in Python, for a divisor above 0. */
static inline int32_t em_mod(int32_t x, int32_t divisor)
{
    const int32_t rest = x % divisor;
    return rest < 0 ? rest + divisor : rest;
}

/* A plain cast is undefined for NaN and for large values. */
static inline int32_t em_int(float x)
{
    return (int32_t)em_min(em_max(x, -1e9f), 1e9f);
}

/* As in Python, one below 0 counts from the end. */
static inline int32_t em_index(int32_t index, int32_t count)
{
    return em_min_int(em_max_int(index < 0 ? index + count : index, 0), count - 1);
}

static inline float em_add_lanes(const float *lanes, int count)
{
    float sums[8] = {0};
    for (int first = 0; first < count; first += 8) {
        for (int lane = 0; lane < 8; lane++) {
            sums[lane] += lanes[first + lane];
        }
    }
    return ((sums[0] + sums[4]) + (sums[2] + sums[6])) + ((sums[1] + sums[5]) + (sums[3] + sums[7]));
}

static inline float em_max_lanes(const float *lanes, int count)
{
    float highest = lanes[0];
    for (int lane = 1; lane < count; lane++) {
        highest = em_max(highest, lanes[lane]);
    }
    return highest;
}

static inline uint8_t em_blob_byte(const em_blob *blob, size_t at)
{
    return at < blob->size ? blob->bytes[at] : 0;
}

static inline float em_from_pcm(int16_t sample)
{
    return (float)sample * (1.0f / 32768.0f);
}

static inline float em_from_bits(uint32_t bits)
{
    float x;
    memcpy(&x, &bits, sizeof x);
    return x;
}

static inline uint32_t em_to_bits(float x)
{
    uint32_t bits;
    memcpy(&bits, &x, sizeof bits);
    return bits;
}

/* Unlike `logf`, it can be done on several values at once. What is below the least normal float counts as that. */
static inline float em_log(float x)
{
    const uint32_t half_root_two = 0x3F3504F3u;
    const uint32_t bits = em_to_bits(em_max(x, FLT_MIN)) + (0x3F800000u - half_root_two);
    const float doublings = (float)((int32_t)(bits >> 23) - 127);
    const float near_one = em_from_bits((bits & 0x7FFFFFu) + half_root_two);
    const float ratio = (near_one - 1.0f) / (near_one + 1.0f);
    const float square = ratio * ratio;
    const float series = 2.0f + square * (2.0f / 3 + square * (2.0f / 5 + square * (2.0f / 7)));
    return doublings * 0.693147181f + ratio * series;
}

/* A bfloat is the upper half of a float. */
static inline float em_from_bfloat(uint16_t half)
{
    return em_from_bits((uint32_t)half << 16);
}

static inline uint16_t em_to_bfloat(float x)
{
    return (uint16_t)((em_to_bits(x) + 0x8000u) >> 16);
}

static inline int16_t em_to_pcm(float x)
{
    return (int16_t)em_int(em_min(em_max(x * 32768.0f, -32767.0f), 32767.0f));
}

static inline float em_from_unit(int8_t steps)
{
    return (float)steps * (1.0f / 127.0f);
}

static inline int8_t em_to_unit(float x)
{
    return (int8_t)(em_int(x * 127.0f + 128.5f) - 128);
}

#endif
