/* Earmark: learns a keyword from a few takes. */
#ifndef EARMARK_ENROLL_H
#define EARMARK_ENROLL_H

#include <stddef.h>
#include <stdint.h>

#include "earmark_build.h"

#ifdef __cplusplus
extern "C" {
#endif

/* Mono, at EARMARK_SAMPLE_RATE, and at most EARMARK_CLIP_SAMPLES long. */
typedef struct {
    const int16_t *samples;
    size_t count;
} earmark_clip;

typedef enum {
    EARMARK_ENROLLED = 0,
    EARMARK_NO_USABLE_TAKES = 1, /* The verdicts say which are at fault. */
    EARMARK_NEGATIVE_HOLDS_KEYWORD = 2,
    EARMARK_BAD_ARGUMENT = 3 /* Too many clips, one that is too long, or too little memory. */
} earmark_outcome;

typedef enum {
    EARMARK_TAKE_ABSENT = 0,
    EARMARK_TAKE_GOOD = 1,
    EARMARK_TAKE_CLIPPED = 2, /* It is used all the same. Those below are not. */
    EARMARK_TAKE_SHORT = 3,
    EARMARK_TAKE_FAINT = 4,
    EARMARK_TAKE_NOISE = 5,
    EARMARK_TAKE_LONG = 6,
    EARMARK_TAKE_UNLIKE = 7
} earmark_verdict;

typedef struct {
    uint8_t blob[EARMARK_BLOB_BYTES];     /* For `earmark_load`. Zeros unless the keyword was enrolled. */
    int32_t verdicts[EARMARK_MAX_CLIPS];  /* An `earmark_verdict` for each take. */
    float durations[EARMARK_MAX_CLIPS];   /* Seconds of the word in each take. */
    float consistency[EARMARK_MAX_CLIPS]; /* Each take's similarity to the others. A mean of 0.6 and up is good. */
    int32_t suspect;                      /* The negative that holds the keyword, or -1. */
    float false_alarms_per_hour;          /* At the rate that catches nine in ten noisy copies of the takes. */
} earmark_enrolment;

/* The bytes that enrolment needs while it runs. */
size_t earmark_enroll_size(void);

/* Learn from up to EARMARK_MAX_CLIPS takes, each with one utterance, and as many clips that must not trigger it.
 * `memory` is free again afterwards. */
earmark_outcome earmark_enroll(void *memory, size_t size, const earmark_clip *takes, size_t take_count,
                               const earmark_clip *negatives, size_t negative_count, earmark_enrolment *result);

#ifdef __cplusplus
}
#endif

#endif
