/* The host's quiet gate: a stream is steady while no band's level moves, however loud it is. */
#ifndef EM_GATE_H
#define EM_GATE_H

#include "listening.h"

typedef struct {
    float background[EM_GATE_BANDS];
    int steady; /* In blocks. Below 0 after a change, when the stream is not looked at. */
} em_gate;

void em_gate_reset(em_gate *gate);

/* Whether the stream, with this block, has been steady for long enough to skip it. */
int em_gate_skips(em_gate *gate, const int16_t *block);

#endif
