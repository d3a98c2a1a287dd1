/* The host of the enrolment graph. */
#include "enrolment.h"

typedef struct {
    float scratch[EM_ENROLL_SCRATCH_FLOATS];
    em_clips clips;
} workspace;

size_t earmark_enroll_size(void)
{
    return sizeof(workspace) + EM_ALIGNMENT;
}

/* Whether they fit. */
static int fill_rows(int16_t *rows, int32_t *lengths, const earmark_clip *clips, size_t count)
{
    if (count > EARMARK_MAX_CLIPS || (count && !clips)) {
        return 0;
    }
    for (size_t row = 0; row < count; row++) {
        if (clips[row].count > EARMARK_CLIP_SAMPLES || (clips[row].count && !clips[row].samples)) {
            return 0;
        }
        if (clips[row].count) {
            memcpy(rows + row * EARMARK_CLIP_SAMPLES, clips[row].samples, clips[row].count * sizeof *rows);
        }
        lengths[row] = (int32_t)clips[row].count;
    }
    return 1;
}

earmark_outcome earmark_enroll(void *memory, size_t size, const earmark_clip *takes, size_t take_count,
                               const earmark_clip *negatives, size_t negative_count, earmark_enrolment *result)
{
    workspace *work = em_aligned(memory, size, sizeof *work);
    if (!result) {
        return EARMARK_BAD_ARGUMENT;
    }
    memset(result, 0, sizeof *result);
    result->suspect = -1;
    if (!work) {
        return EARMARK_BAD_ARGUMENT;
    }
    em_clips *clips = &work->clips;
    memset(clips, 0, sizeof *clips);
    if (!fill_rows(clips->takes, clips->take_lengths, takes, take_count) ||
        !fill_rows(clips->negatives, clips->negative_lengths, negatives, negative_count)) {
        return EARMARK_BAD_ARGUMENT;
    }
    int32_t status;
    em_enroll(clips, work->scratch, result, &status);
    return (earmark_outcome)status;
}
