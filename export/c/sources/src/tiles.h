/* The integer products: EM_TILE_ROWS rows times EM_TILE_COLUMNS columns, on each kind of processor.
 *
 * For each pair of inputs a tile has eight words of four weights. Word j holds, for the first input and then the
 * second, the weights of columns j and j + 8. So its even bytes, widened, are one column's pair and its odd bytes the
 * other's, which is what both AVX2 and the Cortex-M's DSP multiply in one instruction. The inputs come already widened
 * to 16 bits, since the instructions that multiply bytes by bytes saturate or are missing.
 */
#ifndef EM_TILES_H
#define EM_TILES_H

#include "kernels.h"

#define EM_PAIR_BYTES (2 * EM_TILE_COLUMNS)
#define EM_HALF (EM_TILE_COLUMNS / 2)

#if defined(__GNUC__)
/* Unrolled, the sums stay in registers. */
#define EM_ACROSS_ROWS _Pragma("GCC unroll 4")
#else
#define EM_ACROSS_ROWS
#endif

typedef int32_t em_sums[EM_TILE_ROWS][EM_TILE_COLUMNS];

static inline int32_t em_word(const void *at)
{
    int32_t word;
    memcpy(&word, at, sizeof word);
    return word;
}

#if defined(__AVX2__) && !defined(EARMARK_PORTABLE)
#include <immintrin.h>
#define EM_INTERLEAVED 0

static inline void em_tile(em_sums sums, const int8_t *weights, const int16_t *rows, int pairs)
{
    __m256i low[EM_TILE_ROWS];
    __m256i high[EM_TILE_ROWS];
    for (int row = 0; row < EM_TILE_ROWS; row++) {
        low[row] = high[row] = _mm256_setzero_si256();
    }
    const ptrdiff_t stride = 2 * (ptrdiff_t)pairs;
#pragma GCC unroll 2
    for (const int16_t *end = rows + stride; rows < end; rows += 2, weights += EM_PAIR_BYTES) {
        const __m256i both = _mm256_loadu_si256((const void *)weights);
        const __m256i even = _mm256_srai_epi16(_mm256_slli_epi16(both, 8), 8);
        const __m256i odd = _mm256_srai_epi16(both, 8);
        EM_ACROSS_ROWS
        for (int row = 0; row < EM_TILE_ROWS; row++) {
            const __m256i pair = _mm256_set1_epi32(em_word(rows + row * stride));
            low[row] = _mm256_add_epi32(low[row], _mm256_madd_epi16(even, pair));
            high[row] = _mm256_add_epi32(high[row], _mm256_madd_epi16(odd, pair));
        }
    }
    for (int row = 0; row < EM_TILE_ROWS; row++) {
        _mm256_storeu_si256((void *)sums[row], low[row]);
        _mm256_storeu_si256((void *)(sums[row] + EM_HALF), high[row]);
    }
}

#elif defined(__ARM_NEON) && !defined(EARMARK_PORTABLE)
#include <arm_neon.h>
#define EM_INTERLEAVED 1

/* A lane's number must be a constant, so this cannot be a loop. */
#define EM_NEON_ROW(row, inputs, lane)                                                                                 \
    do {                                                                                                               \
        left[row] = vmlal_lane_s16(left[row], vget_low_s16(first), inputs, lane);                                      \
        right[row] = vmlal_lane_s16(right[row], vget_high_s16(first), inputs, lane);                                   \
        left[row] = vmlal_lane_s16(left[row], vget_low_s16(second), inputs, (lane) + 1);                               \
        right[row] = vmlal_lane_s16(right[row], vget_high_s16(second), inputs, (lane) + 1);                            \
    } while (0)

/* Half of the columns at a time, which 32-bit ARM has the registers for. */
static inline void em_tile(em_sums sums, const int8_t *weights, const int16_t *rows, int pairs)
{
#pragma GCC unroll 2
    for (int half = 0; half < 2; half++) {
        int32x4_t left[EM_TILE_ROWS];
        int32x4_t right[EM_TILE_ROWS];
        for (int row = 0; row < EM_TILE_ROWS; row++) {
            left[row] = right[row] = vdupq_n_s32(0);
        }
        for (ptrdiff_t pair = 0; pair < pairs; pair++) {
            const int8x8x4_t bytes = vld4_s8(weights + pair * EM_PAIR_BYTES);
            const int16x8_t first = vmovl_s8(bytes.val[half]);
            const int16x8_t second = vmovl_s8(bytes.val[half + 2]);
            const int16x8_t inputs = vld1q_s16(rows + pair * 2 * EM_TILE_ROWS);
            EM_NEON_ROW(0, vget_low_s16(inputs), 0);
            EM_NEON_ROW(1, vget_low_s16(inputs), 2);
            EM_NEON_ROW(2, vget_high_s16(inputs), 0);
            EM_NEON_ROW(3, vget_high_s16(inputs), 2);
        }
        for (int row = 0; row < EM_TILE_ROWS; row++) {
            vst1q_s32(sums[row] + half * EM_HALF, left[row]);
            vst1q_s32(sums[row] + half * EM_HALF + 4, right[row]);
        }
    }
}

#elif defined(__ARM_FEATURE_SIMD32) && defined(__GNUC__) && !defined(__ARM_BIG_ENDIAN) && !defined(EARMARK_PORTABLE)
#include <arm_acle.h>
#define EM_INTERLEAVED 1

/* GCC would rotate with an instruction of its own. */
static inline int32_t em_odd_bytes(int32_t word)
{
    int32_t halves;
    __asm__("sxtb16 %0, %1, ror #8" : "=r"(halves) : "r"(word));
    return halves;
}

static inline void em_tile(em_sums sums, const int8_t *weights, const int16_t *rows, int pairs)
{
    for (int column = 0; column < EM_HALF; column++) {
        int32_t low[EM_TILE_ROWS] = {0};
        int32_t high[EM_TILE_ROWS] = {0};
        const int8_t *word = weights + 4 * column;
        const int16_t *end = rows + 2 * EM_TILE_ROWS * pairs;
        for (const int16_t *inputs = rows; inputs < end; inputs += 2 * EM_TILE_ROWS) {
            const int32_t even = __sxtb16(em_word(word));
            const int32_t odd = em_odd_bytes(em_word(word));
            EM_ACROSS_ROWS
            for (int row = 0; row < EM_TILE_ROWS; row++) {
                low[row] = __smlad(even, em_word(inputs + 2 * row), low[row]);
                high[row] = __smlad(odd, em_word(inputs + 2 * row), high[row]);
            }
            word += EM_PAIR_BYTES;
        }
        EM_ACROSS_ROWS
        for (int row = 0; row < EM_TILE_ROWS; row++) {
            sums[row][column] = low[row];
            sums[row][column + EM_HALF] = high[row];
        }
    }
}

#else
#define EM_INTERLEAVED 1

static inline void em_tile(em_sums sums, const int8_t *weights, const int16_t *rows, int pairs)
{
    for (int column = 0; column < EM_HALF; column++) {
        int32_t low[EM_TILE_ROWS] = {0};
        int32_t high[EM_TILE_ROWS] = {0};
        for (int input = 0; input < 2; input++) {
            const int8_t *weight = weights + 4 * column + 2 * input;
            const int16_t *inputs = rows + input;
            for (ptrdiff_t pair = 0; pair < pairs; pair++) {
                const int32_t left = weight[pair * EM_PAIR_BYTES];
                const int32_t right = weight[pair * EM_PAIR_BYTES + 1];
                EM_ACROSS_ROWS
                for (int row = 0; row < EM_TILE_ROWS; row++) {
                    low[row] += left * inputs[2 * (pair * EM_TILE_ROWS + row)];
                    high[row] += right * inputs[2 * (pair * EM_TILE_ROWS + row)];
                }
            }
        }
        EM_ACROSS_ROWS
        for (int row = 0; row < EM_TILE_ROWS; row++) {
            sums[row][column] = low[row];
            sums[row][column + EM_HALF] = high[row];
        }
    }
}
#endif

#endif
