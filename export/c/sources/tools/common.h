/* What the two programs share. Each defines PROGRAM first. */
#ifndef EM_COMMON_H
#define EM_COMMON_H

#include <errno.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum { BAD_INPUT = 1, WRONG_OPTIONS = 2 };

#if defined(__GNUC__)
__attribute__((noreturn, format(printf, 2, 3)))
#endif
static inline void fail(int status, const char *format, ...)
{
    va_list arguments;
    va_start(arguments, format);
    fputs(PROGRAM ": ", stderr);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    va_end(arguments);
    exit(status);
}

/* Up to `room` bytes of it. The result is how many. */
static inline size_t read_file(const char *path, void *bytes, size_t room)
{
    FILE *file = fopen(path, "rb");
    const size_t size = file ? fread(bytes, 1, room, file) : 0;
    if (!file || ferror(file)) {
        fail(BAD_INPUT, "%s: cannot be read (%s); check the path", path, strerror(errno));
    }
    fclose(file);
    return size;
}

/* Samples that were read as little-endian bytes, to this machine's order. */
static inline void from_little_endian(int16_t *samples, size_t count)
{
    const uint16_t one = 1;
    if (*(const uint8_t *)&one) {
        return;
    }
    for (size_t at = 0; at < count; at++) {
        const uint8_t *bytes = (const uint8_t *)&samples[at];
        samples[at] = (int16_t)(bytes[0] | bytes[1] << 8);
    }
}

/* What follows the option at `*at`, which moves on to it. */
static inline const char *value_of(char **arguments, int *at)
{
    if (!arguments[++*at]) {
        fail(WRONG_OPTIONS, "%s needs a value; see --help", arguments[*at - 1]);
    }
    return arguments[*at];
}

#endif
