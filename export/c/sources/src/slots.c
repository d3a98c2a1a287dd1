/* Making a spotter, filling its slots, and its settings. */
#include "spotter.h"

#define LOWEST_RATE 1e-37f
#define HIGHEST_RATE 1e37f
#define HIGHEST_TEAM (1 << 24) /* Up to here a float holds every whole number. */

size_t earmark_size(void)
{
    return sizeof(earmark_spotter) + EM_ALIGNMENT;
}

earmark_spotter *earmark_init(void *memory, size_t size)
{
    earmark_spotter *spotter = em_aligned(memory, size, sizeof *spotter);
    if (!spotter) {
        return NULL;
    }
    for (int slot = 0; slot < EARMARK_SLOTS; slot++) {
        spotter->blobs[slot] = NULL;
    }
    spotter->skips_quiet = 1;
    spotter->reports_candidates = 0;
    em_start(&spotter->values, spotter->scratch);
    earmark_reset(spotter);
    return spotter;
}

static int is_slot(int slot)
{
    return slot >= 0 && slot < EARMARK_SLOTS;
}

static earmark_status fill(earmark_spotter *spotter, int slot, const void *bytes, size_t size)
{
    if (!is_slot(slot)) {
        return EARMARK_NO_SUCH_SLOT;
    }
    const em_blob blob = {bytes, bytes ? size : 0};
    /* The graph has one slot. Given another for a blob that is cut short, it names any earlier fault and keeps none. */
    const int32_t graph_slot = blob.size < EARMARK_BLOB_BYTES;
    em_load(&spotter->values, spotter->scratch, slot, &blob, &graph_slot);
    const earmark_status status = (earmark_status)spotter->values.status[0];
    if (status == EARMARK_OK) {
        spotter->blobs[slot] = blob.bytes;
    }
    return status == EARMARK_NO_SUCH_SLOT ? EARMARK_DAMAGED_BLOB : status;
}

earmark_status earmark_load(earmark_spotter *spotter, int slot, const void *blob, size_t size)
{
    const earmark_status status = fill(spotter, slot, blob, size);
    if (status == EARMARK_OK) {
        earmark_reset(spotter);
    }
    return status;
}

earmark_status earmark_load_keywords(earmark_spotter *spotter)
{
    earmark_status status = EARMARK_OK;
    for (int slot = 0; earmark_keywords[slot].name && status == EARMARK_OK; slot++) {
        status = fill(spotter, slot, earmark_keywords[slot].blob, EARMARK_BLOB_BYTES);
        earmark_set_team(spotter, slot, earmark_keywords[slot].team);
    }
    earmark_reset(spotter);
    return status;
}

static earmark_status set(float *per_slot, int slot, float value, int is_in_range)
{
    if (!is_slot(slot)) {
        return EARMARK_NO_SUCH_SLOT;
    }
    if (!is_in_range) {
        return EARMARK_OUT_OF_RANGE;
    }
    per_slot[slot] = value;
    return EARMARK_OK;
}

earmark_status earmark_set_rate(earmark_spotter *spotter, int slot, float false_alarms_per_hour)
{
    const float rate = em_min(em_max(false_alarms_per_hour, LOWEST_RATE), HIGHEST_RATE);
    return set(spotter->values.rates, slot, rate, false_alarms_per_hour > 0 && isfinite(false_alarms_per_hour));
}

earmark_status earmark_set_switch(earmark_spotter *spotter, int slot, int on)
{
    return set(spotter->values.switches, slot, on ? 1.0f : 0.0f, 1);
}

earmark_status earmark_set_team(earmark_spotter *spotter, int slot, int team)
{
    return set(spotter->values.teams, slot, (float)team, team >= 0 && team <= HIGHEST_TEAM);
}

earmark_status earmark_set_floor(earmark_spotter *spotter, int slot, float height)
{
    return set(spotter->values.floors, slot, height, isfinite(height));
}

void earmark_set_candidates(earmark_spotter *spotter, int on)
{
    spotter->reports_candidates = on;
    spotter->values.compete[0] = on ? 0.0f : 1.0f;
}

void earmark_set_skip_quiet(earmark_spotter *spotter, int on)
{
    spotter->skips_quiet = on;
    em_gate_reset(&spotter->gate);
}

const char *earmark_explain(earmark_status status)
{
    switch (status) {
    case EARMARK_OK:
        return "is fine";
    case EARMARK_NOT_A_BLOB:
        return "is not a keyword blob; make one with `earmark convert`";
    case EARMARK_NEWER_BLOB:
        return "has a newer blob format than this code reads; export it again with a newer Earmark";
    case EARMARK_OTHER_BASE:
        return "was enrolled on another base; export that base, or enrol it again from its takes";
    case EARMARK_OTHER_BAG:
        return "has another bag size than the export; export again with the same --members";
    case EARMARK_DAMAGED_BLOB:
        return "is damaged or cut short; copy it again, or enrol it again from its takes";
    case EARMARK_NO_SUCH_SLOT:
        return "does not fit in the export's slots; export again with a higher --max-keywords";
    case EARMARK_OUT_OF_RANGE:
        return "is out of range; earmark.h says what the setting takes";
    }
    return "has a status that Earmark does not give";
}
