/* A layer, in integers. Each row of inputs is rounded to its own range, so no range is calibrated and none clips. */
#include "tiles.h"

#define LANES (EARMARK_VECTORS ? 8 : 1)

/* It takes in zero, so that zero is exact. */
static void find_range(const float *row, int count, float *low, float *high)
{
    float lows[LANES] = {0};
    float highs[LANES] = {0};
    int at = 0;
    for (; at + LANES <= count; at += LANES) {
        EM_ACROSS_LANES
        for (int lane = 0; lane < LANES; lane++) {
            lows[lane] = em_min(row[at + lane], lows[lane]);
            highs[lane] = em_max(row[at + lane], highs[lane]);
        }
    }
    for (; at < count; at++) {
        lows[0] = em_min(row[at], lows[0]);
        highs[0] = em_max(row[at], highs[0]);
    }
    *low = lows[0];
    *high = highs[0];
    for (int lane = 1; lane < LANES; lane++) {
        *low = em_min(lows[lane], *low);
        *high = em_max(highs[lane], *high);
    }
}

/* To whole numbers from 0 to `levels`, less the one that stands for zero. The result is the size of a step. */
static float round_row(int16_t *restrict rounded, const float *restrict row, int count, int levels)
{
    float low;
    float high;
    find_range(row, count, &low, &high);
    const float step = em_max(high - low, 1e-20f) / (float)levels;
    const float per_step = 1.0f / step;
    const int32_t zero = (int32_t)em_max(0.5f - low * per_step, 0.0f);
    const float offset = (float)zero + 0.5f;
    const int stride = EM_INTERLEAVED ? 2 * EM_TILE_ROWS : 2;
    /* `em_max` turns NaN into 0. */
    for (int pair = 0; pair < count / 2; pair++) {
        rounded[stride * pair] = (int16_t)((int32_t)em_max(row[2 * pair] * per_step + offset, 0.0f) - zero);
        rounded[stride * pair + 1] = (int16_t)((int32_t)em_max(row[2 * pair + 1] * per_step + offset, 0.0f) - zero);
    }
    if (count % 2) {
        rounded[stride * (count / 2)] = (int16_t)((int32_t)em_max(row[count - 1] * per_step + offset, 0.0f) - zero);
        rounded[stride * (count / 2) + 1] = 0;
    }
    return step;
}

void em_linear(float *restrict found, const float *restrict given, int16_t *restrict rounded, const int8_t *weights,
               const float *restrict scales, const float *restrict biases, int inputs, int outputs, int levels)
{
    const int pairs = (inputs + 1) / 2;
    float steps[EM_TILE_ROWS];
    for (int row = 0; row < EM_TILE_ROWS; row++) {
        steps[row] = round_row(rounded + 2 * row * (EM_INTERLEAVED ? 1 : pairs), given + row * inputs, inputs, levels);
    }
    for (int first = 0; first < outputs; first += EM_TILE_COLUMNS) {
        em_sums sums;
        em_tile(sums, weights + first * 2 * pairs, rounded, pairs);
        for (int row = 0; row < EM_TILE_ROWS; row++) {
            float *own = found + row * outputs + first;
            EM_ACROSS_LANES
            for (int column = 0; column < EM_TILE_COLUMNS; column++) {
                own[column] = (float)sums[row][column] * (steps[row] * scales[first + column]) + biases[first + column];
            }
        }
    }
}
