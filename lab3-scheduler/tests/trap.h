/* Stops a thread at a chosen memory access, by protecting the page. Lab 4's tests use this too. */
#ifndef TRAP_H
#define TRAP_H

#include <signal.h>
#include <stdatomic.h>
#include <sys/mman.h>
#include <unistd.h>

#include <weft/clock.h>
#include <weft/thread.h>

#include "harness.h"

static inline bool is_plain_run(void)
{
    return scaled(true, false);
}

static struct {
    char *start;
    size_t size;
    void (*action)(void);
    struct sigaction before;
} trap;

static inline void disarm(void)
{
    mprotect(trap.start, trap.size, PROT_READ | PROT_WRITE);
    sigaction(SIGSEGV, &trap.before, NULL);
}

/* Returning repeats the access, so a crash elsewhere reaches the usual handler. */
static inline void on_fault(int signal, siginfo_t *info, void *context)
{
    (void)signal, (void)context;
    disarm();
    if ((uintptr_t)info->si_addr - (uintptr_t)trap.start < trap.size)
        trap.action();
}

static inline void run_trapped(void *pages, size_t size, int allowed, void (*body)(void),
                               void (*action)(void))
{
    trap.start = pages;
    trap.size = size;
    trap.action = action;
    struct sigaction handler = {.sa_sigaction = on_fault, .sa_flags = SA_SIGINFO};
    CHECK_OK(sigaction(SIGSEGV, &handler, &trap.before));
    CHECK_OK(mprotect(pages, size, allowed));
    body();
    disarm();
}

static void (*rival_function)(void);
static atomic_bool rival_ready, rival_may_start, rival_started, rival_ended;
static weft_thread *rival_handle;
static pid_t rival_id;

static inline void rival_thread(void *unused)
{
    (void)unused;
    rival_ready = true;
    WAIT_UNTIL(rival_may_start);
    rival_started = true;
    rival_function();
    rival_ended = true;
}

/* The thread waits for `rival_may_start`. */
static inline void start_rival(void (*rival)(void))
{
    rival_function = rival;
    rival_ready = rival_may_start = rival_started = rival_ended = false;
    CHECK_OK(weft_thread_create(&rival_handle, rival_thread, NULL, NULL));
    rival_id = weft_thread_id(rival_handle);
    WAIT_UNTIL(rival_ready);
}

static inline void join_rival(void)
{
    rival_may_start = true;
    CHECK_OK(weft_thread_join(rival_handle));
}

/* The looks are counted because a rival that waits for a spin lock neither ends nor sleeps. */
static inline void let_rival_run(void)
{
    rival_may_start = true;
    WAIT_UNTIL(rival_started);
    for (int look = 0; look < 100 && !rival_ended && !thread_is_asleep(rival_id); look++)
        test_sleep_ns(WEFT_MILLISECOND);
}

/* Calls first(), freezes it at its first write to the page of `object`, and lets another thread
 * call rival() until that returns or waits. Under Valgrind or a sanitizer the two simply run side
 * by side. */
static inline void race_at_first_write(void *object, void (*first)(void), void (*rival)(void))
{
    start_rival(rival);
    rival_may_start = !is_plain_run();
    size_t page_size = (size_t)getpagesize();
    char *page = (char *)object - (uintptr_t)object % page_size;
    if (is_plain_run())
        run_trapped(page, page_size, PROT_READ, first, let_rival_run);
    else
        first();
    join_rival();
}

/* Calls first(), and then has another thread call second(). ThreadSanitizer is not told of that
 * order, so it sees whatever the two share outside their own locks and atomics. */
static inline void call_in_turn(void (*first)(void), void (*second)(void))
{
    start_rival(second);
    first();
    atomic_store_explicit(&rival_may_start, true, memory_order_relaxed);
    CHECK_OK(weft_thread_join(rival_handle));
}

#endif
