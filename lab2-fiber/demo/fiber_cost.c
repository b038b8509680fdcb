/* What a fiber can do, and what it costs beside the other ways to stop halfway.
 * Usage: demo [overflow] */
#include <error.h>
#include <setjmp.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>

#include <weft/clock.h>
#include <weft/fiber.h>

enum {
    ROUNDS = 50000,
    PARKED = 5000
};

static weft_fiber *start(weft_fn fn, void *arg, const char *name)
{
    weft_fiber *fiber;
    int result = weft_fiber_create(&fiber, fn, arg, &(weft_fiber_options){.name = name});
    if (result)
        error(EXIT_FAILURE, -result, "cannot create the fiber \"%s\"", name);
    return fiber;
}

static char next_move[4];

/* Yields from the middle of a recursion, which only a coroutine with its own stack can do. */
static void move_tower(int discs, char from, char to, char spare)
{
    if (discs == 0)
        return;
    move_tower(discs - 1, from, spare, to);
    snprintf(next_move, sizeof next_move, "%c>%c", from, to);
    weft_fiber_yield();
    move_tower(discs - 1, spare, to, from);
}

static void play_hanoi(void *discs)
{
    move_tower(*(int *)discs, 'A', 'C', 'B');
}

static void show_generator(int discs)
{
    weft_fiber *player = start(play_hanoi, &discs, "hanoi");
    while (weft_fiber_resume(player) == 0 && weft_fiber_get_state(player) != WEFT_FIBER_TERM)
        printf(" %s", next_move);
    printf("\n");
    weft_fiber_destroy(player);
}

static void yield_for_ever(void *unused)
{
    (void)unused;
    for (;;)
        weft_fiber_yield();
}

static weft_fiber *pair[2];

static void pass_through_main(void)
{
    for (int i = 0; i < ROUNDS; i++)
        weft_fiber_resume(pair[i % 2]);
}

static void transfer_to(void *other)
{
    for (int i = 0; i < ROUNDS / 2; i++)
        weft_fiber_transfer(*(weft_fiber **)other);
}

static void pass_directly(void)
{
    weft_fiber_resume(pair[0]);
}

/* A stackless coroutine: all that it remembers between calls is in *state. */
__attribute__((noinline)) static void stackless_step(volatile int *state)
{
    *state = *state == 0 ? 1 : 0;
}

static void call_stackless(void)
{
    int state = 0;
    for (int i = 0; i < ROUNDS; i++)
        stackless_step(&state);
}

static void jump(void)
{
    jmp_buf place;
    for (volatile int i = 0; i < ROUNDS; i++)
        if (_setjmp(place) == 0)
            _longjmp(place, 1);
}

static size_t live_bytes;

/* What a shared stack adds to a switch: one fiber's frames go out, and another's come in. */
static void copy_frames(void)
{
    static char shared[16384], saved[2][sizeof shared];
    void *(*volatile copy)(void *, const void *, size_t) = memcpy;
    for (int i = 0; i < ROUNDS; i++) {
        copy(saved[i % 2], shared, live_bytes);
        copy(shared, saved[(i + 1) % 2], live_bytes);
    }
}

/* The best of five runs, since the others were disturbed. */
static void report(const char *what, void (*run)(void), weft_fn body)
{
    weft_time best = WEFT_NEVER;
    for (int attempt = 0; attempt < 5; attempt++) {
        for (int i = 0; i < 2; i++)
            pair[i] = body ? start(body, &pair[!i], "player") : NULL;
        weft_time began = weft_now();
        run();
        weft_time took = weft_now() - began;
        best = took < best ? took : best;
        for (int i = 0; i < 2; i++)
            weft_fiber_destroy(pair[i]);
    }
    printf("  %8.1f ns  %s\n", (double)best / ROUNDS, what);
}

static double peak_kib(void)
{
    struct rusage usage;
    getrusage(RUSAGE_SELF, &usage);
    return (double)usage.ru_maxrss;
}

static void measure_parked_fibers(void)
{
    static weft_fiber *fibers[2 * PARKED];
    double before = 0;
    weft_time began = 0;
    for (int i = 0; i < 2 * PARKED; i++) {
        if (i == PARKED) { /* by now, the peak is what we use, and not left over from exec */
            before = peak_kib();
            began = weft_now();
        }
        fibers[i] = start(yield_for_ever, NULL, "parked");
        weft_fiber_resume(fibers[i]);
    }
    printf("\n%zu suspended fibers. Each one took\n", weft_fiber_count());
    printf("  %8.1f us to start\n", (double)(weft_now() - began) / 1000 / PARKED);
    printf("  %8.1f KiB of memory\n", (peak_kib() - before) / PARKED);
    for (int i = 0; i < 2 * PARKED; i++)
        weft_fiber_destroy(fibers[i]);
}

int main(int argc, char **argv)
{
    bool overflow = argc == 2 && strcmp(argv[1], "overflow") == 0;
    if (argc > 1 && !overflow)
        error(EXIT_FAILURE, 0, "the only option is \"overflow\"");
    printf("The towers of Hanoi, one move for each resume:\n ");
    show_generator(overflow ? 1000000 : 3);

    printf("\nFrom one coroutine to the next, on the %s back end\n", weft_fiber_backend());
    report("asymmetric: yield, then resume", pass_through_main, yield_for_ever);
    report("symmetric: transfer", pass_directly, transfer_to);
    printf("For comparison\n");
    report("stackless: a call and a return", call_stackless, NULL);
    report("_setjmp and _longjmp, on one stack", jump, NULL);
    live_bytes = 256;
    report("shared stack: copying 256 bytes out and in", copy_frames, NULL);
    live_bytes = 16384;
    report("shared stack: copying 16 KiB out and in", copy_frames, NULL);
    measure_parked_fibers();
    return 0;
}
