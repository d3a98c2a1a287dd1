/* For each block of standard input, prints 1 if the gate skips it and 0 if not. */
#include <stdio.h>

#include "gate.h"

int main(void)
{
    static int16_t block[EARMARK_BLOCK_SAMPLES];
    em_gate gate;
    em_gate_reset(&gate);
    while (fread(block, sizeof block, 1, stdin)) {
        printf("%d", em_gate_skips(&gate, block));
    }
    return 0;
}
