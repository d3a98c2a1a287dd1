/* All that a spotter holds. */
#ifndef EM_SPOTTER_H
#define EM_SPOTTER_H

#include "earmark.h"
#include "gate.h"

#define EM_RING_BLOCKS (EM_GATE_REPLAY + 1)

struct earmark_spotter {
    float scratch[EM_SCRATCH_FLOATS];
    em_values values;
    const uint8_t *blobs[EARMARK_SLOTS]; /* NULL for an empty slot. */
    int16_t ring[EM_RING_BLOCKS][EARMARK_BLOCK_SAMPLES];
    int newest;  /* The block of the ring that is being filled. */
    int filled;  /* Its samples so far. */
    int skipped; /* The blocks before it that have not been heard. */
    int64_t blocks;
    em_gate gate;
    int skips_quiet;
    int reports_candidates;
};

/* This fails to compile if the size that earmark_build.h promises is too small. */
typedef char em_size_check[sizeof(struct earmark_spotter) + EM_ALIGNMENT <= EARMARK_STATE_BYTES ? 1 : -1];

#endif
