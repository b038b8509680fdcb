/* What the tests of this stage share, apart from the explored ones. */
#ifndef SCHEDULER_SUPPORT_H
#define SCHEDULER_SUPPORT_H

#include <stdatomic.h>

#include "harness.h"
#include "stand_ins.h"

/* ---- Small tasks. ---- */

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

/* Queues a task for worker 0 without task 3.4's functions, and so wakes nobody. */
void queue_task(weft_scheduler *scheduler, weft_fn fn, void *arg);

static inline bool has_queued_jobs(weft__worker *worker)
{
    return weft__policy_any_queue(worker, weft__runq_is_empty, false);
}

/* Submits to any worker, as if placement had chosen this one. */
void place_on(weft_scheduler *scheduler, int worker, weft_fn fn, void *arg);

/* ---- Other threads. ---- */

/* Asks the kernel, since libweft hides from a task what its worker blocks. */
bool thread_blocks(int signal);

weft_thread *start_thread(weft_fn fn, void *arg);
void on_other_thread(weft_fn fn, void *arg); /* returns when fn has */
void submit_count_task(void *scheduler);     /* to worker 0 */

/* Starts a thread that stops the scheduler, and returns once it is waiting inside that call. */
weft_thread *begin_stop(weft_scheduler *scheduler);

/* ---- The probe: a driver that counts, and has one pretend event. ---- */

struct probe {
    atomic_int thread_id;       /* of the last thread to wait */
    atomic_int waits;           /* a wait with a deadline of 0 does not count */
    _Atomic weft_time deadline; /* of the last wait */

    /* The event is pending while it is registered. Once it has happened too, the next dispatch
     * turns it into a count_task. */
    atomic_bool event_registered, event_happened;
    weft__job job;

    /* These are set before the worker runs. */
    void (*instead_of_wait)(weft__worker *worker);
    void (*after_dispatch)(weft__worker *worker);
};

enum {
    MAX_PROBES = 8
};
extern struct probe probes[MAX_PROBES]; /* by worker index */
extern weft_driver probe_driver;

/* Schedulers with that driver. */
weft_scheduler *caller_and_threads(unsigned threads);
weft_scheduler *threads_only(unsigned threads);

static inline weft_scheduler *caller_only(void)
{
    return caller_and_threads(0);
}

void wait_until_worker_sleeps(unsigned index);

/* A scheduler whose threads are never started, so that the test can play their parts. */
weft_scheduler *without_threads(unsigned workers, bool use_caller);

#endif
