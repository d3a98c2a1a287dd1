/* Earmark: finds keywords in a stream of audio.
 *
 * Nothing is allocated, and nothing outside a spotter's own memory changes, so each thread may have its own.
 */
#ifndef EARMARK_H
#define EARMARK_H

#include <stddef.h>
#include <stdint.h>

#include "earmark_build.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct earmark_spotter earmark_spotter;

typedef enum {
    EARMARK_OK = 0,
    EARMARK_NOT_A_BLOB = 1,
    EARMARK_NEWER_BLOB = 2,
    EARMARK_OTHER_BASE = 3,
    EARMARK_OTHER_BAG = 4,
    EARMARK_DAMAGED_BLOB = 5,
    EARMARK_NO_SUCH_SLOT = 6,
    EARMARK_OUT_OF_RANGE = 7
} earmark_status;

typedef struct {
    int slot;
    int64_t start_ms; /* From the start of the stream. */
    int64_t end_ms;
    float score;  /* -log10 of the estimated false alarms an hour at this strength. */
    int votes;    /* How many of the bag's members said yes. */
    int accepted; /* 0 only for a candidate that was turned down. */
} earmark_detection;

/* It may change the settings below, but must not load, process, flush or reset. */
typedef void (*earmark_handler)(const earmark_detection *detection, void *context);

/* One template. A keyword has one for each person, and those share a team. */
typedef struct {
    const char *name; /* UTF-8. */
    const uint8_t *blob;
    int team;
} earmark_keyword;

/* The EARMARK_KEYWORD_COUNT templates that were exported, then one with no name. */
extern const earmark_keyword earmark_keywords[];

/* The bytes that a spotter needs: at most EARMARK_STATE_BYTES. */
size_t earmark_size(void);

/* A spotter with empty slots, somewhere in `memory`, which must not move. NULL if that is too small. */
earmark_spotter *earmark_init(void *memory, size_t size);

/* Put a keyword in a slot, from 0 to EARMARK_SLOTS - 1, and reset. If it is refused, nothing changes.
 * Most of the blob is read where it is, so keep it there, unchanged, for as long as it is in the slot. */
earmark_status earmark_load(earmark_spotter *spotter, int slot, const void *blob, size_t size);

/* Put each of `earmark_keywords` in the slot of the same number, and reset. */
earmark_status earmark_load_keywords(earmark_spotter *spotter);

/* Take any number of mono samples at EARMARK_SAMPLE_RATE, and call `handler` with each detection. */
void earmark_process(earmark_spotter *spotter, const int16_t *samples, size_t count, earmark_handler handler,
                     void *context);

/* End the stream: report a keyword that it ends on, then reset. */
void earmark_flush(earmark_spotter *spotter, earmark_handler handler, void *context);

/* Forget the stream. Times count from zero again; keywords and settings stay. */
void earmark_reset(earmark_spotter *spotter);

/* The dial: false alarms an hour, above 0. Higher misses less. At first 0.5. */
earmark_status earmark_set_rate(earmark_spotter *spotter, int slot, float false_alarms_per_hour);

/* Stop or resume listening for a slot. At first on. */
earmark_status earmark_set_switch(earmark_spotter *spotter, int slot, int on);

/* Slots of one team are one keyword's people, and do not wait for each other. At first each slot's own number. */
earmark_status earmark_set_team(earmark_spotter *spotter, int slot, int team);

/* How high the response curve must peak to be judged. At first 0; -0.9 white-lists the slot. */
earmark_status earmark_set_floor(earmark_spotter *spotter, int slot, float height);

/* Report rejected proposals too, and score each keyword alone. At first off. */
void earmark_set_candidates(earmark_spotter *spotter, int on);

/* Skip steady background, so that a quiet room costs little. At first on. */
void earmark_set_skip_quiet(earmark_spotter *spotter, int on);

/* The cause and the remedy, to follow the name of the blob or setting. */
const char *earmark_explain(earmark_status status);

#ifdef __cplusplus
}
#endif

#endif
