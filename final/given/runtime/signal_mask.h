/* Weft's own threads block the asynchronous signals, so that those go to the program's threads.
 * The code that they run for the program should not notice, and neither should its children. */
#ifndef WEFT__SIGNAL_MASK_H
#define WEFT__SIGNAL_MASK_H

#include <signal.h>

#include "state.h"
#include "sys.h"

typedef struct weft__thread_signals {
    weft__signal_set held;         /* blocked because this is one of Weft's threads */
    weft__signal_set also_blocked; /* of those, blocked by the running code too */
    weft__signal_set awaited;      /* given to signalfd or sigwait on this thread */
} weft__thread_signals;

extern WEFT__THREAD_LOCAL weft__thread_signals weft__signals;

static inline weft__signal_set weft__signal_bit(int number)
{
    return number > 0 && number <= 64 ? (weft__signal_set)1 << (number - 1) : 0;
}

static inline weft__signal_set weft__signal_set_of(const sigset_t *set)
{
    weft__signal_set bits;
    memcpy(&bits, set, sizeof bits);
    return bits;
}

/* sigprocmask on the thread's real mask. Returns the mask as it was. */
static inline weft__signal_set weft__real_mask(int how, weft__signal_set set)
{
    weft__signal_set before = 0;
    WEFT__SYSCALL(SYS_rt_sigprocmask, how, &set, &before, sizeof set);
    return before;
}

/* The signals that Weft blocks on this thread, though a task starts without blocking them. */
static inline weft__signal_set weft__blocked_by_weft(void)
{
    const weft__worker *worker = weft__here.worker;
    return weft__signals.held & ~(worker ? worker->scheduler->policy->signal_mask : 0);
}

/* Those of them that the running code has not blocked for itself either. */
static inline weft__signal_set weft__hidden_signals(void)
{
    return weft__blocked_by_weft() & ~weft__signals.also_blocked;
}

/* The calling thread's mask as the program sees it. */
static inline weft__signal_set weft__programs_mask(void)
{
    return weft__real_mask(SIG_BLOCK, 0) & ~weft__hidden_signals();
}

/* Makes a call under that mask, so that a thread or process which it starts inherits it. */
#define WEFT__WITH_PROGRAMS_MASK(call)                     \
    ({                                                     \
        weft__signal_set hidden_ = weft__hidden_signals(); \
        if (hidden_)                                       \
            weft__real_mask(SIG_UNBLOCK, hidden_);         \
        __auto_type result_ = (call);                      \
        if (hidden_)                                       \
            weft__real_mask(SIG_BLOCK, hidden_);           \
        result_;                                           \
    })

#endif
