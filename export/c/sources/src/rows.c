/* The operators that need a whole row at once. */
#include "kernels.h"

#define LANES 8
#define LOWEST_EXPONENT (-50.0f) /* Far lower, and products with the result would be subnormal, which is slow. */

/* From LOWEST_EXPONENT to 0. Unlike `expf`, it can be done on several values at once. */
static inline float exp_of_negative(float x)
{
    const int32_t halvings = (int32_t)(0.5f - x * 1.44269504f);
    /* The log of 2 is taken in two parts, the first of which multiplies exactly. */
    const float rest = x + (float)halvings * 0.693359375f - (float)halvings * 2.12194440e-4f;
    const float tail = 1.0f / 6 + rest * (1.0f / 24 + rest * (1.0f / 120 + rest * (1.0f / 720)));
    const float series = 1.0f + rest * (1.0f + rest * (0.5f + rest * tail));
    return series * em_from_bits((uint32_t)(127 - halvings) << 23);
}

static float highest_of(const float *row, int count)
{
    float lanes[LANES];
    for (int lane = 0; lane < LANES; lane++) {
        lanes[lane] = row[0];
    }
    int at = 0;
    for (; at + LANES <= count; at += LANES) {
        EM_ACROSS_LANES
        for (int lane = 0; lane < LANES; lane++) {
            lanes[lane] = em_max(row[at + lane], lanes[lane]);
        }
    }
    for (; at < count; at++) {
        lanes[0] = em_max(row[at], lanes[0]);
    }
    return em_max_lanes(lanes, LANES);
}

static float sum_of(const float *row, int count)
{
    const int whole = count - count % LANES;
    float sum = em_add_lanes(row, whole);
    for (int at = whole; at < count; at++) {
        sum += row[at];
    }
    return sum;
}

static void scale(float *row, int count, float factor)
{
    for (int at = 0; at < count; at++) {
        row[at] *= factor;
    }
}

void em_softmax(float *row, int count)
{
    const float highest = highest_of(row, count);
    /* In one loop, GCC would branch on the bound. */
    for (int at = 0; at < count; at++) {
        row[at] = em_max(row[at] - highest, LOWEST_EXPONENT);
    }
    for (int at = 0; at < count; at++) {
        row[at] = exp_of_negative(row[at]);
    }
    scale(row, count, 1.0f / sum_of(row, count));
}

void em_unit_length(float *row, int count)
{
    float squares = 1e-12f;
    for (int at = 0; at < count; at++) {
        squares += row[at] * row[at];
    }
    scale(row, count, 1.0f / sqrtf(squares));
}

void em_top_k(float *restrict values, int32_t *restrict indices, int k, const float *restrict row, int count)
{
    for (int next = 0; next < count; next++) {
        if (next >= k && !(row[next] > values[k - 1])) {
            continue;
        }
        int place = em_min_int(next, k - 1);
        for (; place > 0 && row[next] > values[place - 1]; place--) {
            values[place] = values[place - 1];
            indices[place] = indices[place - 1];
        }
        values[place] = row[next];
        indices[place] = next;
    }
}
