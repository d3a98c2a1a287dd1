/* The host: it feeds blocks to the graphs and turns their rows into detections. */
#include "spotter.h"

#define BLOCK_MS (INT64_C(1000) * EARMARK_BLOCK_SAMPLES / EARMARK_SAMPLE_RATE)

enum { SLOT, START, END, SCORE, VOTES };

typedef struct {
    earmark_handler handler;
    void *context;
    int64_t last_ms; /* Where the stream ends, once that is known. */
} listener;

static int64_t time_of(float seconds_ago, int64_t now_ms, int64_t last_ms)
{
    const int64_t ms = now_ms - em_int(rintf(seconds_ago * 1000.0f));
    return ms < 0 ? 0 : ms > last_ms ? last_ms : ms;
}

static const uint8_t *any_blob(const earmark_spotter *spotter)
{
    for (int slot = 0; slot < EARMARK_SLOTS; slot++) {
        if (spotter->blobs[slot]) {
            return spotter->blobs[slot];
        }
    }
    return NULL;
}

static void judge(earmark_spotter *spotter, int64_t now_ms, const listener *to)
{
    /* The graph judges slot 0 even when only another has work, so an empty slot must have some blob to read. */
    const uint8_t *blobs[EARMARK_SLOTS];
    const uint8_t *any = any_blob(spotter);
    for (int slot = 0; slot < EARMARK_SLOTS; slot++) {
        blobs[slot] = spotter->blobs[slot] ? spotter->blobs[slot] : any;
    }
    em_verify(&spotter->values, spotter->scratch, blobs);

    const int accepted = spotter->values.detection[SLOT] >= 0;
    const float *row = accepted ? spotter->values.detection : spotter->values.candidate;
    if (to->handler && (accepted || (spotter->reports_candidates && row[SLOT] >= 0))) {
        const earmark_detection detection = {
            .slot = (int)row[SLOT],
            .start_ms = time_of(row[START], now_ms, to->last_ms),
            .end_ms = time_of(row[END], now_ms, to->last_ms),
            .score = row[SCORE],
            .votes = (int)row[VOTES],
            .accepted = accepted,
        };
        to->handler(&detection, to->context);
    }
}

/* The newest block is full. What came just before a change is heard after all, as a word may start faintly. */
static void advance(earmark_spotter *spotter, const listener *to)
{
    spotter->blocks++;
    if (spotter->skips_quiet && em_gate_skips(&spotter->gate, spotter->ring[spotter->newest])) {
        spotter->skipped = em_min_int(spotter->skipped + 1, EM_GATE_REPLAY);
    } else {
        for (int ago = spotter->skipped; ago >= 0; ago--) {
            const int16_t *block = spotter->ring[(spotter->newest + EM_RING_BLOCKS - ago) % EM_RING_BLOCKS];
            em_step(&spotter->values, spotter->scratch, block);
            while (spotter->values.pending[0] > 0) {
                judge(spotter, (spotter->blocks - ago) * BLOCK_MS, to);
            }
        }
        spotter->skipped = 0;
    }
    spotter->newest = (spotter->newest + 1) % EM_RING_BLOCKS;
    spotter->filled = 0;
}

void earmark_process(earmark_spotter *spotter, const int16_t *samples, size_t count, earmark_handler handler,
                     void *context)
{
    const listener to = {handler, context, INT64_MAX};
    while (count > 0) {
        const size_t room = (size_t)(EARMARK_BLOCK_SAMPLES - spotter->filled);
        const size_t taken = count < room ? count : room;
        memcpy(spotter->ring[spotter->newest] + spotter->filled, samples, taken * sizeof *samples);
        spotter->filled += (int)taken;
        samples += taken;
        count -= taken;
        if (taken == room) {
            advance(spotter, &to);
        }
    }
}

void earmark_flush(earmark_spotter *spotter, earmark_handler handler, void *context)
{
    const int rest_ms = (1000 * spotter->filled + EARMARK_SAMPLE_RATE / 2) / EARMARK_SAMPLE_RATE;
    const listener to = {handler, context, spotter->blocks * BLOCK_MS + rest_ms};
    const int64_t end = spotter->blocks * EARMARK_BLOCK_SAMPLES + spotter->filled + EM_FLUSH_SAMPLES;
    while (spotter->blocks * EARMARK_BLOCK_SAMPLES < end || spotter->values.waiting[0] > 0) {
        const size_t room = (size_t)(EARMARK_BLOCK_SAMPLES - spotter->filled);
        memset(spotter->ring[spotter->newest] + spotter->filled, 0, room * sizeof(int16_t));
        advance(spotter, &to);
    }
    earmark_reset(spotter);
}

void earmark_reset(earmark_spotter *spotter)
{
    em_reset(&spotter->values, spotter->scratch);
    for (int left = any_blob(spotter) ? EM_SILENCE_BLOCKS : 0; left > 0; left--) {
        em_settle(&spotter->values, spotter->scratch);
    }
    em_gate_reset(&spotter->gate);
    spotter->blocks = 0;
    spotter->newest = 0;
    spotter->filled = 0;
    spotter->skipped = 0;
}
