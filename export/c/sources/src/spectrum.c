/* Power spectra, by Stockham's transform of each frame's even and odd samples as one complex signal.
 * Where there are vector instructions, each lane is another frame. */
#include "kernels.h"

#if EARMARK_VECTORS && defined(__GNUC__) && defined(__AVX__)
#define LANES 8
#elif EARMARK_VECTORS && defined(__GNUC__) && (defined(__SSE2__) || defined(__ARM_NEON))
#define LANES 4
#else
#define LANES 1
#endif

#if LANES > 1
typedef float lanes __attribute__((vector_size(4 * LANES), aligned(4)));
#define LANE(x, lane) (x)[lane]
#else
typedef float lanes;
#define LANE(x, lane) (x)
#endif

typedef struct {
    lanes re;
    lanes im;
} point;

/* A lane from each of the rows that are `size` apart. */
static inline lanes across(const float *x, ptrdiff_t size)
{
#if LANES == 8
    return (lanes){x[0], x[size], x[2 * size], x[3 * size], x[4 * size], x[5 * size], x[6 * size], x[7 * size]};
#elif LANES == 4
    return (lanes){x[0], x[size], x[2 * size], x[3 * size]};
#else
    (void)size;
    return x[0];
#endif
}

static inline point plus(point a, point b)
{
    return (point){a.re + b.re, a.im + b.im};
}

static inline point minus(point a, point b)
{
    return (point){a.re - b.re, a.im - b.im};
}

static inline point times_i(point a)
{
    return (point){-a.im, a.re};
}

static inline point blend(point a, float of_a, point b, float of_b)
{
    return (point){a.re * of_a + b.re * of_b, a.im * of_a + b.im * of_b};
}

static inline point turned(point a, const float *circle, int angle)
{
    return blend(a, circle[2 * angle], times_i(a), circle[2 * angle + 1]);
}

/* A butterfly reads `gap` apart, writes `stride` apart, and turns its nth result by n times `angle`. */
static inline void butterfly_2(point *to, int stride, const point *from, int gap, const float *circle, int angle)
{
    to[0] = plus(from[0], from[gap]);
    to[stride] = turned(minus(from[0], from[gap]), circle, angle);
}

static inline void butterfly_4(point *to, int stride, const point *from, int gap, const float *circle, int angle)
{
    const point even_sum = plus(from[0], from[2 * gap]);
    const point even_difference = minus(from[0], from[2 * gap]);
    const point odd_sum = plus(from[gap], from[3 * gap]);
    const point odd_difference = times_i(minus(from[gap], from[3 * gap]));
    to[0] = plus(even_sum, odd_sum);
    to[stride] = turned(minus(even_difference, odd_difference), circle, angle);
    to[2 * stride] = turned(minus(even_sum, odd_sum), circle, 2 * angle);
    to[3 * stride] = turned(plus(even_difference, odd_difference), circle, 3 * angle);
}

static inline void butterfly_5(point *to, int stride, const point *from, int gap, const float *circle, int angle)
{
    const float cos_fifth = 0.309016994f;
    const float sin_fifth = 0.951056516f;
    const float cos_two_fifths = -0.809016994f;
    const float sin_two_fifths = 0.587785252f;
    const point outer_sum = plus(from[gap], from[4 * gap]);
    const point inner_sum = plus(from[2 * gap], from[3 * gap]);
    const point outer_difference = minus(from[gap], from[4 * gap]);
    const point inner_difference = minus(from[2 * gap], from[3 * gap]);
    const point near = plus(from[0], blend(outer_sum, cos_fifth, inner_sum, cos_two_fifths));
    const point far = plus(from[0], blend(outer_sum, cos_two_fifths, inner_sum, cos_fifth));
    const point near_turn = times_i(blend(outer_difference, sin_fifth, inner_difference, sin_two_fifths));
    const point far_turn = times_i(blend(outer_difference, sin_two_fifths, inner_difference, -sin_fifth));
    to[0] = plus(from[0], plus(outer_sum, inner_sum));
    to[stride] = turned(minus(near, near_turn), circle, angle);
    to[2 * stride] = turned(minus(far, far_turn), circle, 2 * angle);
    to[3 * stride] = turned(plus(far, far_turn), circle, 3 * angle);
    to[4 * stride] = turned(plus(near, near_turn), circle, 4 * angle);
}

static void pass(point *restrict to, const point *restrict from, const float *circle, int count, int stride, int radix)
{
    const int gap = count / radix;
    for (int start = 0; start < gap; start += stride) {
        for (int at = 0; at < stride; at++) {
            point *own = to + radix * start + at;
            if (radix == 4) {
                butterfly_4(own, stride, from + start + at, gap, circle, 2 * start);
            } else if (radix == 5) {
                butterfly_5(own, stride, from + start + at, gap, circle, 2 * start);
            } else {
                butterfly_2(own, stride, from + start + at, gap, circle, 2 * start);
            }
        }
    }
}

/* The result is in one of the two. */
static const point *transform(point *signal, point *spare, const float *circle, int count)
{
    for (int stride = 1; stride < count;) {
        const int left = count / stride;
        const int radix = left % 4 == 0 ? 4 : left % 5 == 0 ? 5 : 2;
        point *next = spare;
        pass(next, signal, circle, count, stride, radix);
        spare = signal;
        signal = next;
        stride *= radix;
    }
    return signal;
}

void em_power_spectra(float *restrict powers, const float *restrict frames, float *work, const float *window,
                      const float *circle, int size)
{
    const int half = size / 2;
    point *signal = (void *)work;
    for (int first = 0; first < EM_SPECTRA; first += LANES) {
        const float *own_frames = frames + first * size;
        for (int at = 0; at < half; at++) {
            signal[at].re = across(own_frames + 2 * at, size) * window[2 * at];
            signal[at].im = across(own_frames + 2 * at + 1, size) * window[2 * at + 1];
        }
        const point *both = transform(signal, signal + half, circle, half);
        for (int bin = 0; bin <= half; bin++) {
            const point own = both[bin < half ? bin : 0];
            const point other = both[bin > 0 ? half - bin : 0];
            const point mirror = {other.re, -other.im};
            const point twice = minus(plus(own, mirror), times_i(turned(minus(own, mirror), circle, bin)));
            const lanes power = (twice.re * twice.re + twice.im * twice.im) * 0.25f;
            for (int lane = 0; lane < LANES; lane++) {
                powers[(first + lane) * (half + 1) + bin] = LANE(power, lane);
            }
        }
    }
}
