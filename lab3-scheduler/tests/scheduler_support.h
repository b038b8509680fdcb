/* What the tests of this stage share. */
#ifndef SCHEDULER_SUPPORT_H
#define SCHEDULER_SUPPORT_H

#include <stdatomic.h>

#include "harness.h"
#include "task.h"
#include "trap.h"

/* ---- Small tasks (support.c). ---- */

/* What tasks have recorded, in order. For one thread at a time. */
extern char trace[256];
void record(void *text);
void record_and_yield_twice(void *text); /* records three times */

extern atomic_int tasks_done;
void count_task(void *unused);
void expect_worker(void *index); /* counts too */

/* Keeps its worker's thread, as a long computation would, until the gate is opened. */
struct gate {
    atomic_bool entered, open;
};
void stand_at_gate(void *gate);

/* Returns once the worker stands at the gate. */
void block_worker(weft_scheduler *scheduler, int worker, struct gate *gate);

/* Submits to any worker, as if placement had chosen this one. */
void place_on(weft_scheduler *scheduler, int worker, weft_fn fn, void *arg);

/* ---- Other threads (support.c). ---- */

weft_thread *start_thread(weft_fn fn, void *arg);
void on_other_thread(weft_fn fn, void *arg); /* returns when fn has */
void submit_count_task(void *scheduler);     /* to worker 0 */

/* Starts a thread that stops the scheduler, and returns once it is waiting inside that call. */
weft_thread *begin_stop(weft_scheduler *scheduler);

/* ---- The probe: a driver that counts, and has one pretend event (probe.c). ---- */

struct probe {
    atomic_int thread_id;       /* of the last thread to wait */
    atomic_int waits, wakes;    /* a wait with a deadline of 0 does not count */
    _Atomic weft_time deadline; /* of the last wait */
    atomic_bool hold;           /* while true, the worker cannot leave its wait */

    /* The event is pending while it is registered. Once it has happened too, the next dispatch
     * turns it into a count_task. */
    atomic_bool event_registered, event_happened;

    /* These are set before the worker runs. */
    void (*instead_of_wait)(weft__worker *worker);
    void (*after_dispatch)(weft__worker *worker);
    void (*after_wake)(weft__worker *worker);
};

enum {
    MAX_PROBES = 8
};
extern struct probe probes[MAX_PROBES]; /* by worker index */
extern const weft_driver probe_driver;

/* Schedulers with that driver. */
weft_scheduler *caller_and_threads(unsigned threads);
weft_scheduler *threads_only(unsigned threads);

static inline weft_scheduler *caller_only(void)
{
    return caller_and_threads(0);
}

void wait_until_worker_sleeps(unsigned index);

/* A scheduler whose threads are never started, so that the test can play their parts. The second
 * call frees it without stopping it, and its queues must be empty. */
weft_scheduler *without_threads(unsigned workers, bool use_caller);
void destroy_without_stop(weft_scheduler *scheduler);

/* ---- Standing in for functions, or watching them (wrappers.c). NULL leaves them alone. ---- */

extern struct wrappers {
    bool (*instead_of_tickle)(weft__worker *worker);
    void (*instead_of_sleep)(weft__worker *worker, weft_time deadline);
    bool (*instead_of_steal)(weft__worker *thief);
    weft_time (*instead_of_tidy)(weft__worker *worker);
    void (*after_look_at_queue)(void); /* weft__runq_has_shared or _is_empty */
    void (*before_sem_post)(void);
    void (*before_timed_wait)(weft_time deadline); /* weft_sem_wait_until */
    atomic_bool no_stacks;
    bool no_threads, no_stop;
} wrappers;

/* ---- Making races happen, on one CPU too (races.c, and trap.h). ---- */

/* Zeroed pages that hold nothing else. */
void *map_pages(size_t size);
void unmap_pages(void *pages, size_t size);

/* Fails the test if these pages are touched during body(). */
void forbid_pages(void *pages, size_t size, void (*body)(void));

/* Calls fn(arg), stopping the thread for a moment every few microseconds, wherever it is. */
void run_with_interruptions(weft_fn fn, void *arg);

/* Races the run queue's calls in pairs: those with a steal in them, or the rest (queue_pairs.c). */
void race_pairs_of_queue_calls(bool with_thieves);

#endif
