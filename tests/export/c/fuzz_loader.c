/* Damages the first exported blob, loads it, and listens with whatever is accepted.
 * With -DLIBFUZZER it is a libFuzzer target. Without, `main` tries a fixed series of inputs. */
#include <assert.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "earmark.h"

#define EDIT_BYTES 4
#define FRONT_BYTES 1024 /* The header and the floats, where damage does the most. */

static void mend_checksum(uint8_t *blob)
{
    uint32_t low = 1;
    uint32_t high = 0;
    for (size_t at = 0; at < EARMARK_BLOB_BYTES - 4; at++) {
        low = (low + blob[at]) % 65521;
        high = (high + low) % 65521;
    }
    for (int byte = 0; byte < 4; byte++) {
        blob[EARMARK_BLOB_BYTES - 4 + byte] = (uint8_t)((high << 16 | low) >> 8 * byte);
    }
}

static void check(const earmark_detection *found, void *context)
{
    (void)context;
    assert(found->slot == 0 && 0 <= found->start_ms && found->start_ms <= found->end_ms + 4000);
}

static void listen(earmark_spotter *spotter)
{
    static int16_t sweep[EARMARK_SAMPLE_RATE / 4];
    for (size_t at = 0; at < sizeof sweep / sizeof *sweep; at++) {
        sweep[at] = (int16_t)(at * at % 20011);
    }
    earmark_set_floor(spotter, 0, -1e30f);
    earmark_set_candidates(spotter, 1);
    earmark_process(spotter, sweep, sizeof sweep / sizeof *sweep, check, NULL);
    earmark_flush(spotter, check, NULL);
}

/* The input is a byte of choices, then edits: two bytes of place, a value, and a byte that may widen the place. */
static earmark_status try_input(const uint8_t *input, size_t size)
{
    static char memory[EARMARK_STATE_BYTES];
    static uint8_t whole[EARMARK_BLOB_BYTES];
    static earmark_spotter *spotter;
    spotter = spotter ? spotter : earmark_init(memory, sizeof memory);
    memcpy(whole, earmark_keywords[0].blob, sizeof whole);
    size_t place = 0;
    for (size_t at = 1; at + EDIT_BYTES <= size; at += EDIT_BYTES) {
        place = (size_t)(input[at] | input[at + 1] << 8) % (input[at + 3] < 64 ? sizeof whole : FRONT_BYTES);
        whole[place] = input[at + 2];
    }
    const int choices = size ? input[0] : 0;
    if (choices % 4) {
        mend_checksum(whole);
    }
    /* On the heap and at its exact size, so that a read past the end is caught. */
    const size_t kept = choices < 224 ? sizeof whole : place + 1;
    uint8_t *blob = malloc(kept);
    assert(blob);
    memcpy(blob, whole, kept);
    const earmark_status status = earmark_load(spotter, 0, blob, kept);
    assert(status <= EARMARK_DAMAGED_BLOB);
    if (status == EARMARK_OK) {
        listen(spotter);
    }
    free(blob);
    return status;
}

#ifdef LIBFUZZER
int LLVMFuzzerTestOneInput(const uint8_t *input, size_t size)
{
    try_input(input, size);
    return 0;
}
#else
/* It prints each input's status. */
int main(int count, char **arguments)
{
    uint32_t seed = 1;
    for (long turn = count > 1 ? strtol(arguments[1], NULL, 10) : 0; turn > 0; turn--) {
        uint8_t input[1 + 32 * EDIT_BYTES];
        for (size_t at = 0; at < sizeof input; at++) {
            seed = seed * 1664525u + 1013904223u;
            input[at] = (uint8_t)(seed >> 24);
        }
        printf("%d\n", (int)try_input(input, 1 + EDIT_BYTES * (size_t)(1 + turn % 32)));
    }
    return 0;
}
#endif
