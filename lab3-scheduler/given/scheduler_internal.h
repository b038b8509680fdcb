/* What a scheduler is made of. worker.h has the functions that go with these structs. */
#ifndef WEFT__SCHEDULER_INTERNAL_H
#define WEFT__SCHEDULER_INTERNAL_H

#include <weft/thread.h>

#include "driver.h"
#include "extension.h"
#include "fiber_internal.h"
#include "fp_control.h"
#include "job_cache.h"
#include "runq.h"
#include "waiter.h"

/* Keeps what different threads write in different cache lines. */
#define WEFT__OWN_LINE _Alignas(64)

/* A task that has started. When its function returns, the struct and its stack serve another. */
struct weft__task {
    weft_fiber fiber;
    weft_fiber *top;      /* where it goes on: `fiber`, or a fiber that it had resumed */
    weft__task *follower; /* suspended just after it, so likely to run just after it */
    weft__job job;        /* puts the task in its worker's queue when it yields or is woken */
    weft__waiter waiter;
    weft_fn fn; /* NULL between tasks; its argument is job.arg */
    struct weft__task_block *block;
    weft__task_extension extension;
};

/* Finished tasks, kept with their stacks. See task_pool.h. */
typedef struct weft__task_pool {
    weft__job *spare; /* chained through each task's job, the latest first */
    size_t count;
    size_t fewest;   /* the lowest count since the last trim: that many were not needed */
    size_t unneeded; /* still to be freed */
    size_t freed;    /* since malloc was last asked to give memory back */
    weft__list full_blocks, open_blocks;
} weft__task_pool;

struct weft__worker {
    /* Constant once the worker has started. */
    weft_scheduler *scheduler;
    unsigned index;
    weft__runq *queues[WEFT__PRIORITIES];
    weft__driver *driver;
    weft_thread *thread; /* NULL for the caller */

    /* Any thread may set it, once: the worker has had a job that is not WEFT__NORMAL. */
    atomic_bool has_priorities;

    /* Only its own thread writes these. */
    WEFT__OWN_LINE weft_fiber *scheduling; /* the fiber that runs the worker's loop */
    atomic_size_t started, steals, sleeps;
    _Atomic uint64_t turns; /* rises whenever the worker picks what to run next */
    weft__job *handed_back; /* taken from the queue by a task, for the loop to run */
    weft__task *last_suspended;
    weft__task *ended;      /* a dedicated task, for the loop to free */
    weft__job_list starved; /* could not get a stack */
    weft__task_pool pool;
    weft__job_cache jobs;
    weft__fp_control fp_control;
    weft_time next_poll, next_trim, next_retry, coarse_time, nap_ends;
    bool was_summoned, just_woke, has_kept_tasks; /* these and the next: see balance.c */
    ptrdiff_t placed_ahead;
    bool lingers; /* these three: see poll.c */
    unsigned linger_backoff, sleeps_to_linger;

    unsigned char passed_over[WEFT__PRIORITIES];

    /* Any thread may set these; see weft__expect_events. */
    _Atomic uint64_t look_at_turn;
    atomic_bool expects_events;

    weft__worker_extension extension;

    /* Any thread. */
    WEFT__OWN_LINE atomic_bool sleeping; /* in its driver's wait or about to be, and not tickled */
    atomic_bool absent;                  /* the caller, while it is not working */
    _Atomic uint64_t seen_turns;         /* what a thief last saw, and when */
    _Atomic weft_time seen_at;
    atomic_uint tiny_samples;
    WEFT__OWN_LINE atomic_size_t assigned; /* with several workers: tasks ever placed here */
    WEFT__OWN_LINE atomic_size_t finished;

    /* Guarded by the scheduler's lock. */
    bool dismissed; /* it is to leave its loop */

    /* Guarded by the registry's lock. */
    const struct weft__thread_state *thread_state; /* NULL while it is not working */
};

struct weft_scheduler {
    /* Constant. */
    weft_scheduler_options options;
    unsigned count;           /* of workers */
    weft_fiber *caller_fiber; /* with use_caller: worker 0's scheduling fiber */

    /* Any thread. */
    weft__link link;                      /* in the registry, under its lock */
    atomic_int failure;                   /* set by final if it has to give up on the tasks */
    atomic_uint starving;                 /* workers with starved jobs */
    _Atomic(weft__worker *) watcher;      /* see balance.c */
    _Atomic weft__signal_set signal_mask; /* what its tasks start with: see signal_mask.h */
    WEFT__OWN_LINE weft__job_depot depot;
    weft__mutex join_lock;

    /* Workers take this lock only when they have drained, so it is on no hot path. */
    WEFT__OWN_LINE weft__mutex lock;
    unsigned drained;   /* workers that have nothing to do, and will take the lock before they do */
    bool caller_in_run; /* dismiss worker 0 when all have drained */
    bool stopping;      /* dismiss every worker when all have drained */
    bool stopped;       /* that has happened: no more work is accepted */
    weft__job_cache jobs; /* for threads that are not its workers */

    weft__worker workers[];
};

/* Each thread's own. */
typedef struct weft__thread_state {
    weft__worker *worker;   /* NULL unless the thread is working */
    weft__task *task;       /* NULL outside a task */
    uint64_t last_ticket;   /* for park: it only ever rises */
    unsigned next_choice;   /* for placement */
    unsigned changed_state; /* for final: what the running task has changed about the thread */
    struct {
        weft__signal_set held;         /* blocked because this is one of Weft's threads */
        weft__signal_set also_blocked; /* of those, blocked by the running code too */
        weft__signal_set awaited;      /* given to signalfd or sigwait on this thread */
    } signals;
} weft__thread_state;

extern WEFT__THREAD_LOCAL weft__thread_state weft__here;

#endif
