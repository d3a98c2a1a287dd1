/* earmark-detect: 16-bit PCM on standard input, to the JSON lines of `earmark detect --json`. */
#define PROGRAM "earmark-detect"
#include "common.h"
#include "earmark.h"

static const char usage[] =
    "usage: " PROGRAM " [OPTION]... [F.blob]... < AUDIO\n"
    "Reads raw mono 16-bit little-endian PCM at %d Hz, and prints a line of JSON for each detection.\n"
    "It listens for the keywords that were exported, and for each blob, which is named after its file.\n\n"
    "  --false-alarms-per-hour RATE  higher misses less (default 0.5)\n"
    "  --candidates                  print rejected proposals too, and score each keyword alone\n"
    "  --floor HEIGHT                judge the response curve's peaks above this (default 0)\n"
    "  --hear-quiet                  do not skip steady background\n";

typedef struct {
    const char *text;
    size_t length;
} name;

typedef struct {
    earmark_spotter *spotter;
    int used;
    name names[EARMARK_SLOTS];
    uint8_t blobs[EARMARK_SLOTS][EARMARK_BLOB_BYTES];
} loadout;

static void print_name(name keyword)
{
    for (size_t at = 0; at < keyword.length; at++) {
        const unsigned char byte = (unsigned char)keyword.text[at];
        if (byte < ' ' || byte == '"' || byte == '\\') {
            printf("\\u%04x", byte);
        } else {
            putchar(byte);
        }
    }
}

static void print_detection(const earmark_detection *found, void *context)
{
    const loadout *keywords = context;
    fputs("{\"keyword\": \"", stdout);
    print_name(keywords->names[found->slot]);
    printf("\", \"start\": %.3f, \"end\": %.3f, ", (double)found->start_ms / 1000, (double)found->end_ms / 1000);
    printf("\"score\": %.7g, \"votes\": %d, ", (double)found->score, found->votes);
    printf("\"accepted\": %s}\n", found->accepted ? "true" : "false");
    if (fflush(stdout)) {
        fail(BAD_INPUT, "standard output: cannot be written (%s); check where it goes", strerror(errno));
    }
}

static name stem_of(const char *path)
{
    const char *slash = strrchr(path, '/');
    const char *start = slash ? slash + 1 : path;
    const char *dot = strrchr(start, '.');
    return (name){start, dot && dot > start ? (size_t)(dot - start) : strlen(start)};
}

static void check(earmark_status status, const char *what)
{
    if (status != EARMARK_OK) {
        fail(BAD_INPUT, "%s: %s", what, earmark_explain(status));
    }
}

static void add_blob(loadout *keywords, const char *path)
{
    const int slot = keywords->used++;
    check(slot < EARMARK_SLOTS ? EARMARK_OK : EARMARK_NO_SUCH_SLOT, path);
    const size_t size = read_file(path, keywords->blobs[slot], EARMARK_BLOB_BYTES);
    check(earmark_load(keywords->spotter, slot, keywords->blobs[slot], size), path);
    keywords->names[slot] = stem_of(path);
}

static void set_all(earmark_spotter *spotter, earmark_status (*set)(earmark_spotter *, int, float), const char *text,
                    const char *wanted)
{
    char *end;
    const float number = strtof(text, &end);
    for (int slot = 0; slot < EARMARK_SLOTS; slot++) {
        if (end == text || *end || set(spotter, slot, number) != EARMARK_OK) {
            fail(WRONG_OPTIONS, "%s is not %s", text, wanted);
        }
    }
}

static void take_arguments(loadout *keywords, char **arguments)
{
    earmark_spotter *spotter = keywords->spotter;
    for (int at = 1; arguments[at]; at++) {
        const char *word = arguments[at];
        if (!strcmp(word, "--help") || !strcmp(word, "-h")) {
            printf(usage, EARMARK_SAMPLE_RATE);
            exit(0);
        } else if (!strcmp(word, "--false-alarms-per-hour")) {
            set_all(spotter, earmark_set_rate, value_of(arguments, &at), "a rate; give a number above 0");
        } else if (!strcmp(word, "--floor")) {
            set_all(spotter, earmark_set_floor, value_of(arguments, &at), "a height; give a number such as -0.9");
        } else if (!strcmp(word, "--candidates")) {
            earmark_set_candidates(spotter, 1);
        } else if (!strcmp(word, "--hear-quiet")) {
            earmark_set_skip_quiet(spotter, 0);
        } else if (word[0] == '-') {
            fail(WRONG_OPTIONS, "there is no option %s; see --help", word);
        } else {
            add_blob(keywords, word);
        }
    }
}

int main(int count, char **arguments)
{
    static char memory[EARMARK_STATE_BYTES];
    static int16_t block[EARMARK_BLOCK_SAMPLES];
    static loadout keywords;

    keywords.spotter = earmark_init(memory, sizeof memory);
    check(earmark_load_keywords(keywords.spotter), "an exported keyword");
    for (const earmark_keyword *own = earmark_keywords; own->name; own++) {
        keywords.names[keywords.used++] = (name){own->name, strlen(own->name)};
    }
    if (count > 1) {
        take_arguments(&keywords, arguments);
    }
    if (!keywords.used) {
        fail(BAD_INPUT, "there are no keywords to listen for; give a blob from `earmark convert`");
    }

    size_t samples;
    while ((samples = fread(block, sizeof *block, EARMARK_BLOCK_SAMPLES, stdin)) > 0) {
        from_little_endian(block, samples);
        earmark_process(keywords.spotter, block, samples, print_detection, &keywords);
    }
    if (ferror(stdin)) {
        fail(BAD_INPUT, "standard input: cannot be read (%s); pipe raw audio to it", strerror(errno));
    }
    earmark_flush(keywords.spotter, print_detection, &keywords);
    return 0;
}
