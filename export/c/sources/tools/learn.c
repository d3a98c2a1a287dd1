/* earmark-enroll: takes in raw files, to a blob. */
#define PROGRAM "earmark-enroll"
#include "common.h"
#include "earmark_enroll.h"

#define MAGIC "EMKB"

static const char usage[] = "usage: " PROGRAM " --output F.blob [--negative CLIP]... TAKE...\n"
                            "Each take and clip is up to %d s of raw mono 16-bit little-endian PCM at %d Hz.\n";

static const char *const verdicts[] = {
    [EARMARK_TAKE_ABSENT] = "is empty; record it again",
    [EARMARK_TAKE_CLIPPED] = "is clipped; speak more softly, or further away",
    [EARMARK_TAKE_SHORT] = "is too short, so is left out; record the whole word",
    [EARMARK_TAKE_FAINT] = "is silent or too faint, so is left out; speak closer to the microphone",
    [EARMARK_TAKE_NOISE] = "holds only noise or clicks, so is left out; record it again",
    [EARMARK_TAKE_LONG] = "holds too much speech, so is left out; say only the keyword, once",
    [EARMARK_TAKE_UNLIKE] = "is unlike the other takes, so is left out; record it again",
};

typedef struct {
    size_t count;
    const char *paths[EARMARK_MAX_CLIPS];
    earmark_clip clips[EARMARK_MAX_CLIPS];
    int16_t samples[EARMARK_MAX_CLIPS][EARMARK_CLIP_SAMPLES + 1];
} recordings;

static void add(recordings *some, const char *path)
{
    if (some->count == EARMARK_MAX_CLIPS) {
        fail(BAD_INPUT, "%s: is one too many; give at most %d of each kind", path, EARMARK_MAX_CLIPS);
    }
    int16_t *samples = some->samples[some->count];
    const size_t count = read_file(path, samples, sizeof some->samples[0]) / sizeof *samples;
    if (count > EARMARK_CLIP_SAMPLES) {
        fail(BAD_INPUT, "%s: is over %d s long; cut it", path, EARMARK_CLIP_SAMPLES / EARMARK_SAMPLE_RATE);
    }
    from_little_endian(samples, count);
    some->paths[some->count] = path;
    some->clips[some->count++] = (earmark_clip){samples, count};
}

static void check_output(const char *path)
{
    FILE *file = fopen(path, "rb");
    if (file) {
        char start[sizeof MAGIC] = "";
        const int is_blob = fread(start, 1, sizeof MAGIC - 1, file) && !strcmp(start, MAGIC);
        fclose(file);
        if (!is_blob) {
            fail(BAD_INPUT, "%s: already exists and is something else; delete it, or choose another path", path);
        }
    }
}

/* By way of a draft, so that a reader sees the old blob or the new one. */
static void save(const char *path, const uint8_t *blob)
{
    char draft[FILENAME_MAX];
    const int length = snprintf(draft, sizeof draft, "%s.part", path);
    errno = ERANGE;
    FILE *file = length < (int)sizeof draft ? fopen(draft, "wb") : NULL;
    if (file) {
        const int is_whole = fwrite(blob, EARMARK_BLOB_BYTES, 1, file) == 1;
        if (!fclose(file) && is_whole && !rename(draft, path)) {
            return;
        }
        const int cause = errno;
        remove(draft);
        errno = cause;
    }
    fail(BAD_INPUT, "%s: cannot be written (%s); choose another path", path, strerror(errno));
}

int main(int count, char **arguments)
{
    static recordings takes;
    static recordings negatives;
    static earmark_enrolment result;
    const char *output = NULL;

    for (int at = 1; at < count; at++) {
        const char *word = arguments[at];
        if (!strcmp(word, "--help") || !strcmp(word, "-h")) {
            printf(usage, EARMARK_CLIP_SAMPLES / EARMARK_SAMPLE_RATE, EARMARK_SAMPLE_RATE);
            return 0;
        } else if (!strcmp(word, "--output")) {
            output = value_of(arguments, &at);
        } else if (!strcmp(word, "--negative")) {
            add(&negatives, value_of(arguments, &at));
        } else if (word[0] == '-') {
            fail(WRONG_OPTIONS, "there is no option %s; see --help", word);
        } else {
            add(&takes, word);
        }
    }
    if (!output || !takes.count) {
        fail(WRONG_OPTIONS, "it needs --output and at least one take; see --help");
    }
    check_output(output);

    void *memory = malloc(earmark_enroll_size());
    const earmark_outcome outcome = earmark_enroll(memory, earmark_enroll_size(), takes.clips, takes.count,
                                                   negatives.clips, negatives.count, &result);
    free(memory);
    if (outcome == EARMARK_BAD_ARGUMENT) {
        fail(BAD_INPUT, "there is not %zu MB of memory to enrol in; free some", earmark_enroll_size() / 1000000 + 1);
    }
    for (size_t take = 0; take < takes.count; take++) {
        if (result.verdicts[take] == EARMARK_TAKE_GOOD) {
            printf("%4.2f s  consistency %.2f  ", (double)result.durations[take], (double)result.consistency[take]);
            puts(takes.paths[take]);
        } else {
            fprintf(stderr, PROGRAM ": %s: %s\n", takes.paths[take], verdicts[result.verdicts[take]]);
        }
    }
    if (outcome == EARMARK_NEGATIVE_HOLDS_KEYWORD) {
        fail(BAD_INPUT, "%s: holds the keyword; leave it out", negatives.paths[result.suspect]);
    }
    if (outcome != EARMARK_ENROLLED) {
        fail(BAD_INPUT, "the takes give no keyword; record one word again, in a quiet room");
    }
    save(output, result.blob);
    return 0;
}
