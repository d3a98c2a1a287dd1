#include "gate.h"

void em_gate_reset(em_gate *gate)
{
    for (int band = 0; band < EM_GATE_BANDS; band++) {
        gate->background[band] = EM_GATE_FAINTEST;
    }
    gate->steady = 0;
}

static void measure(float *levels, const int16_t *block)
{
    for (int band = 0; band < EM_GATE_BANDS; band++) {
        levels[band] = EM_GATE_FAINTEST;
    }
    for (int start = 0; start + EM_GATE_FRAME <= EARMARK_BLOCK_SAMPLES; start += EM_GATE_FRAME) {
        float waves[EM_GATE_WAVES] = {0};
        for (int at = 0; at < EM_GATE_FRAME; at++) {
            const float sample = em_from_pcm(block[start + at]);
            for (int wave = 0; wave < EM_GATE_WAVES; wave++) {
                waves[wave] += sample * em_gate_basis[at * EM_GATE_WAVES + wave];
            }
        }
        for (int band = 0; band < EM_GATE_BANDS; band++) {
            levels[band] += waves[band] * waves[band] + waves[band + EM_GATE_BANDS] * waves[band + EM_GATE_BANDS];
        }
    }
}

static int has_changed(em_gate *gate, const int16_t *block)
{
    float levels[EM_GATE_BANDS];
    int changed = 0;
    measure(levels, block);
    for (int band = 0; band < EM_GATE_BANDS; band++) {
        const float usual = gate->background[band];
        changed |= levels[band] <= usual / (EM_GATE_RISE * EM_GATE_RISE) || levels[band] >= usual * EM_GATE_RISE;
    }
    for (int band = 0; band < EM_GATE_BANDS; band++) {
        const float usual = gate->background[band];
        gate->background[band] = changed ? levels[band] : usual + (levels[band] - usual) * EM_GATE_DRIFT;
    }
    return changed;
}

int em_gate_skips(em_gate *gate, const int16_t *block)
{
    const int changed = gate->steady >= 0 && has_changed(gate, block);
    gate->steady = changed ? -EM_GATE_DOZE : em_min_int(gate->steady + 1, EM_GATE_HOLD);
    return gate->steady == EM_GATE_HOLD;
}
