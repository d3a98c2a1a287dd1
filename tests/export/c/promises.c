/* What earmark.h promises. Standard input is speech that holds the first exported keyword. */
#include <assert.h>
#include <math.h>
#include <stdio.h>
#include <string.h>

#include "earmark.h"

#define MOST_FOUND 8

typedef struct {
    int count;
    earmark_detection found[MOST_FOUND];
} heard;

static char memory[EARMARK_STATE_BYTES + 1];
static int16_t speech[3 * EARMARK_SAMPLE_RATE];
static size_t length;

static void keep(const earmark_detection *detection, void *context)
{
    heard *all = context;
    assert(all->count < MOST_FOUND);
    all->found[all->count++] = *detection;
}

static heard hear(earmark_spotter *spotter, size_t chunk)
{
    heard all = {0};
    for (size_t at = 0; at < length; at += chunk) {
        earmark_process(spotter, speech + at, length - at < chunk ? length - at : chunk, keep, &all);
        earmark_process(spotter, NULL, 0, keep, &all);
    }
    earmark_flush(spotter, keep, &all);
    return all;
}

static int is_same(heard a, heard b)
{
    const earmark_detection *x = a.found;
    const earmark_detection *y = b.found;
    return a.count == 1 && b.count == 1 && x->start_ms == y->start_ms && x->end_ms == y->end_ms && x->score == y->score;
}

static void unfit_memory_is_refused(void)
{
    assert(earmark_size() <= EARMARK_STATE_BYTES);
    assert(!earmark_init(NULL, sizeof memory));
    assert(!earmark_init(memory, earmark_size() - 1));
}

static void bad_arguments_change_nothing(earmark_spotter *spotter)
{
    const uint8_t *blob = earmark_keywords[0].blob;
    assert(earmark_load(spotter, -1, blob, EARMARK_BLOB_BYTES) == EARMARK_NO_SUCH_SLOT);
    assert(earmark_load(spotter, EARMARK_SLOTS, blob, EARMARK_BLOB_BYTES) == EARMARK_NO_SUCH_SLOT);
    assert(earmark_load(spotter, 1, NULL, EARMARK_BLOB_BYTES) == EARMARK_NOT_A_BLOB);
    assert(earmark_load(spotter, 1, blob, EARMARK_BLOB_BYTES - 1) == EARMARK_DAMAGED_BLOB);
    assert(earmark_set_rate(spotter, 1, 0) == EARMARK_OUT_OF_RANGE);
    assert(earmark_set_rate(spotter, 1, NAN) == EARMARK_OUT_OF_RANGE);
    assert(earmark_set_floor(spotter, 1, INFINITY) == EARMARK_OUT_OF_RANGE);
    assert(earmark_set_team(spotter, 1, -1) == EARMARK_OUT_OF_RANGE);
    assert(earmark_set_switch(spotter, EARMARK_SLOTS, 0) == EARMARK_NO_SUCH_SLOT);
}

int main(void)
{
    length = fread(speech, sizeof *speech, sizeof speech / sizeof *speech, stdin);
    unfit_memory_is_refused();

    /* The memory need not be cleared or aligned, and slot 0 need not be filled. */
    memset(memory, 0xFF, sizeof memory);
    earmark_spotter *spotter = earmark_init(memory + 1, earmark_size());
    assert(hear(spotter, length).count == 0);
    assert(earmark_load(spotter, 1, earmark_keywords[0].blob, EARMARK_BLOB_BYTES) == EARMARK_OK);
    const heard first = hear(spotter, length);
    assert(first.count == 1 && first.found[0].slot == 1);

    assert(is_same(first, hear(spotter, 1)));
    earmark_process(spotter, speech, length / 2, NULL, NULL);
    earmark_reset(spotter);
    bad_arguments_change_nothing(spotter);
    assert(is_same(first, hear(spotter, 777)));

    earmark_set_switch(spotter, 1, 0);
    assert(hear(spotter, length).count == 0);
    earmark_set_switch(spotter, 1, 1);
    earmark_set_rate(spotter, 1, 1e-30f);
    assert(hear(spotter, length).count == 0);
    return 0;
}
