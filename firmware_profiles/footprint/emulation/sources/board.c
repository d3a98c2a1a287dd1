/* Firmware for an emulated Cortex-M. It listens to `audio.raw`, and writes what that cost to `results.bin`.
 * Both are the emulator's files, reached by semihosting. firmware.py reads the results. */
#include "earmark.h"

#define REGISTER(address) (*(volatile uint32_t *)(address))
#define COPROCESSOR_ACCESS REGISTER(0xE000ED88)
#define TIMER_CONTROL REGISTER(0xE000E010)
#define TIMER_RELOAD REGISTER(0xE000E014)
#define TIMER_NOW REGISTER(0xE000E018)
#define TIMER_MASK 0xFFFFFFu
#define PAINT 0xA5C3965Au
#define CHUNK_SAMPLES (EARMARK_SAMPLE_RATE / 100)
#define VOTING_CHUNKS 300
#define ANY_PEAK (-100.0f)

enum { OPEN = 0x01, WRITE = 0x05, READ = 0x06, SEEK = 0x0A, EXIT = 0x18 };
enum { READ_BINARY = 1, WRITE_BINARY = 5 };
enum { FINISHED = 0x20026, FAULT = 0x20023 };

typedef struct {
    uint32_t million_ticks; /* For a million instructions. */
    uint32_t startup_ticks;
    uint32_t speech_ticks;
    uint32_t worst_ticks;
    uint32_t stack_bytes;
} costs;

extern uint32_t stack_bottom[];
extern uint32_t stack_top[];
void start(void);

static uintptr_t host(uintptr_t request, uintptr_t argument)
{
    register uintptr_t r0 __asm__("r0") = request;
    register uintptr_t r1 __asm__("r1") = argument;
    __asm__ volatile("bkpt 0xAB" : "+r"(r0) : "r"(r1) : "memory");
    return r0;
}

static uintptr_t ask(uintptr_t request, uintptr_t first, uintptr_t second, uintptr_t third)
{
    const uintptr_t arguments[] = {first, second, third};
    return host(request, (uintptr_t)arguments);
}

static uint32_t ticks_since(uint32_t then)
{
    return (then - TIMER_NOW) & TIMER_MASK;
}

/* The emulator's clock advances by the same step for every instruction. */
static uint32_t time_a_million(void)
{
    const uint32_t began = TIMER_NOW;
    uint32_t turns = 500000;
    __asm__ volatile("1: subs %0, #1\n bne 1b" : "+r"(turns) : : "cc");
    return ticks_since(began);
}

static void record(const earmark_detection *found, void *results)
{
    const float row[] = {found->slot, (int32_t)found->start_ms, (int32_t)found->end_ms, found->score, found->votes};
    ask(WRITE, (uintptr_t)results, (uintptr_t)row, sizeof row);
}

/* Up to so many chunks from the start of the audio. The result is the ticks that they took. */
static uint32_t listen(earmark_spotter *spotter, uintptr_t audio, int chunks, void *results, costs *cost)
{
    static int16_t chunk[CHUNK_SAMPLES];
    uint32_t total = 0;
    ask(SEEK, audio, 0, 0);
    while (chunks-- > 0 && ask(READ, audio, (uintptr_t)chunk, sizeof chunk) == 0) {
        const uint32_t began = TIMER_NOW;
        earmark_process(spotter, chunk, CHUNK_SAMPLES, results ? record : NULL, results);
        const uint32_t ticks = ticks_since(began);
        cost->worst_ticks = ticks > cost->worst_ticks ? ticks : cost->worst_ticks;
        total += ticks;
    }
    return total;
}

static __attribute__((noinline)) void measure(void)
{
    static char memory[EARMARK_STATE_BYTES];
    const uintptr_t audio = ask(OPEN, (uintptr_t) "audio.raw", READ_BINARY, sizeof "audio.raw" - 1);
    const uintptr_t results = ask(OPEN, (uintptr_t) "results.bin", WRITE_BINARY, sizeof "results.bin" - 1);
    costs cost = {.million_ticks = time_a_million()};

    const uint32_t began = TIMER_NOW;
    earmark_spotter *spotter = earmark_init(memory, sizeof memory);
    if (!spotter || earmark_load_keywords(spotter) != EARMARK_OK) {
        host(EXIT, FAULT);
        return;
    }
    cost.startup_ticks = ticks_since(began);

    earmark_set_skip_quiet(spotter, 0);
    cost.speech_ticks = listen(spotter, audio, INT32_MAX, (void *)results, &cost);
    earmark_flush(spotter, record, (void *)results);

    /* The worst block is one with a vote, which the speech may not have set off. */
    earmark_set_floor(spotter, 0, ANY_PEAK);
    listen(spotter, audio, VOTING_CHUNKS, NULL, &cost);

    const uint32_t *deepest = stack_bottom;
    while (*deepest == PAINT) {
        deepest++;
    }
    cost.stack_bytes = (uintptr_t)stack_top - (uintptr_t)deepest;
    ask(WRITE, results, (uintptr_t)&cost, sizeof cost);
}

void start(void)
{
    COPROCESSOR_ACCESS |= 0xFu << 20;
    __asm__ volatile("dsb\n isb" : : : "memory");
    TIMER_RELOAD = TIMER_MASK;
    TIMER_NOW = 0;
    TIMER_CONTROL = 5; /* On, at the processor's clock. */
    const uintptr_t in_use = (uintptr_t)stack_top - 64;
    for (volatile uint32_t *word = stack_bottom; (uintptr_t)word < in_use; word++) {
        *word = PAINT;
    }
    measure();
    host(EXIT, FINISHED);
}

static void fault(void)
{
    host(EXIT, FAULT);
}

/* The first stack pointer, then the handlers of reset and of the two exceptions that cannot be masked. */
static const void *const vectors[] __attribute__((section(".vectors"), used)) = {stack_top, start, fault, fault};
