// Running a test's tasks on a scheduler with the stage's own driver. Lab 5's tests use this too.
#ifndef ON_SCHEDULER_H
#define ON_SCHEDULER_H

#include <stdatomic.h>

#include <weft/sleep.h>
#include <weft/thread.h>
#include <weft/timer.h>

#include "harness.h"

// Longer than any test may take: what waits this long has to be ended some other way.
#define HOUR (3600 * WEFT_SECOND)

// One worker, which is the calling thread. It works only in run_ready, run, stop and destroy.
static inline weft_scheduler *scheduler_here(void)
{
    weft_scheduler *scheduler;
    weft_scheduler_options options = {.workers = 1, .use_caller = true};
    CHECK_OK(weft_scheduler_create(&scheduler, &options));
    return scheduler;
}

// Workers on threads of their own.
static inline weft_scheduler *scheduler_apart(unsigned workers)
{
    weft_scheduler *scheduler;
    CHECK_OK(weft_scheduler_create(&scheduler, &(weft_scheduler_options){.workers = workers}));
    return scheduler;
}

// Runs fn(arg) as a task, and returns when it and all that it started have ended.
static inline void run_task(weft_fn fn, void *arg)
{
    weft_scheduler *scheduler = scheduler_here();
    CHECK_OK(weft_scheduler_submit(scheduler, 0, fn, arg));
    CHECK_OK(weft_scheduler_stop(scheduler));
    weft_scheduler_destroy(scheduler);
}

// Fails each allocation of weft_scheduler_create in turn. The harness then looks for leaks.
static inline void create_despite_faults(const weft_scheduler_options *options)
{
    weft_scheduler *scheduler;
    int result = -ENOMEM;
    for (unsigned nth = 1; result; nth++) {
        fault_clear();
        fault_alloc(nth);
        result = weft_scheduler_create(&scheduler, options);
        CHECK_EQ(result, fault_clear() ? -ENOMEM : 0);
    }
    weft_scheduler_destroy(scheduler);
}

static inline void store_thread_id(void *id)
{
    *(atomic_int *)id = test_thread_id();
}

// Returns a worker's thread id, once it has run what it was given so far and has gone to sleep.
static inline pid_t sleeping_worker(weft_scheduler *scheduler, int worker)
{
    atomic_int id = 0;
    CHECK_OK(weft_scheduler_submit(scheduler, worker, store_thread_id, &id));
    WAIT_UNTIL(id != 0);
    wait_until_asleep(id);
    return id;
}

static inline void raise_flag(void *flag)
{
    *(atomic_bool *)flag = true;
}

// Keeps its worker's queue from ever being empty.
static inline void yield_until_flag(void *flag)
{
    while (!*(atomic_bool *)flag)
        weft_yield();
}

static inline void stop_scheduler(void *scheduler)
{
    CHECK_OK(weft_scheduler_stop(scheduler));
}

// Calls stop on a new thread, and returns that thread once it is blocked there.
static inline weft_thread *begin_to_stop(weft_scheduler *scheduler)
{
    weft_thread *stopper;
    CHECK_OK(weft_thread_create(&stopper, stop_scheduler, scheduler, NULL));
    wait_until_asleep(weft_thread_id(stopper));
    return stopper;
}

#endif
