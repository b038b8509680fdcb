/* accept, and reads and writes of terminals and FIFOs, have no flag for "do not wait". Setting
 * O_NONBLOCK round them would show in every thread and process that shares the descriptor. So they
 * are made as they are, with a timer whose signal interrupts them. */
#include "call.h"

#include <pthread.h>

#include "runtime/signal_mask.h"

#ifndef sigev_notify_thread_id
#define sigev_notify_thread_id _sigev_un._tid
#endif

/* It repeats, in case the first signal comes before the call has begun to wait. */
static const struct itimerspec when_ready = {.it_value.tv_nsec = 500 * WEFT_MICROSECOND,
                                             .it_interval.tv_nsec = 5 * WEFT_MILLISECOND};
static const struct itimerspec when_not_ready = {.it_value.tv_nsec = 30 * WEFT_MICROSECOND,
                                                 .it_interval.tv_nsec = WEFT_MILLISECOND};

/* Valgrind and qemu keep the last few real-time signals for themselves. */
enum {
    RESERVED_SIGNALS = 4
};

static int interrupt_signal;

static void do_nothing(int number)
{
    (void)number;
}

static void claim_signal(void)
{
    for (int number = SIGRTMAX - RESERVED_SIGNALS; number >= SIGRTMIN; number--) {
        struct sigaction action;
        if (sigaction(number, NULL, &action) || action.sa_handler != SIG_DFL)
            continue;
        /* No SA_RESTART: the interruption is the point. */
        action = (struct sigaction){.sa_handler = do_nothing, .sa_flags = SA_ONSTACK};
        WEFT__LIBC(sigaction)(number, &action, NULL);
        interrupt_signal = number;
        return;
    }
}

ssize_t weft__attempt_blocking(weft__call *call, ssize_t (*blocking)(weft__call *call), bool ready)
{
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, claim_signal);
    struct sigevent event = {.sigev_notify = SIGEV_THREAD_ID, .sigev_signo = interrupt_signal};
    event.sigev_notify_thread_id = weft_thread_id(NULL);
    int timer = 0;
    /* Without a timer the result is still right; the worker may stand still until it comes. */
    if (WEFT__SYSCALL(SYS_timer_create, CLOCK_MONOTONIC, &event, &timer) < 0)
        return ready ? blocking(call) : -EAGAIN;

    weft__signal_set only = weft__signal_bit(interrupt_signal);
    bool was_blocked = weft__real_mask(SIG_UNBLOCK, only) & only;
    WEFT__SYSCALL(SYS_timer_settime, timer, 0, ready ? &when_ready : &when_not_ready);
    ssize_t result = blocking(call);
    WEFT__SYSCALL(SYS_timer_delete, timer);
    if (was_blocked)
        weft__real_mask(SIG_BLOCK, only);
    /* If it is ready and still had to wait, it may never become "more ready" and make an event. */
    call->no_event = ready && result == -EINTR;
    return result == -EINTR ? -EAGAIN : result;
}
