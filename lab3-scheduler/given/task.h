/* Running tasks. A task that stops goes straight to the next one in the queue, and a task that ends
 * lends its stack to the next new one without any switch. The worker's scheduling fiber runs only
 * when the queue is empty, it is time to poll, or a new stack is needed. */
#ifndef WEFT__TASK_H
#define WEFT__TASK_H

#include "worker.h"

/* For the scheduling fiber: runs the job, and perhaps many after it. */
void weft__run(weft__worker *worker, weft__job *job);

/* The calling task's waiter, or else the calling thread's. */
static inline weft__waiter *weft__waiter_self(void)
{
    return WEFT__LIKELY(weft__here.task) ? &weft__here.task->waiter : weft__waiter_of_thread();
}

/* Whether the caller's stack is copied away while it is parked, so that others must not touch it.
 */
static inline bool weft__stack_is_shared(void)
{
    return weft__here.task && weft__here.task->job.special;
}

/* The task of a waiter whose `worker` is not NULL. */
static inline weft__task *weft__task_of(weft__waiter *waiter)
{
    return WEFT__CONTAINER(waiter, weft__task, waiter);
}

/* A ticket that this thread has never used. It is not 0. */
static inline uint64_t weft__next_ticket(void)
{
    return ++weft__here.last_ticket;
}

WEFT__COLD void weft__wake_cancelled(weft__waiter *waiter);

/* One atomic step on each side, so a canceller finds the ticket or we find its mark. */
WEFT__ALWAYS_INLINE void weft__expose_to_cancel(weft__waiter *waiter)
{
    uint64_t before = atomic_load_explicit(waiter->cancellation, memory_order_acquire);
    if (before == WEFT__CANCELLED || !weft__change(waiter->cancellation, before, waiter->ticket))
        weft__wake_cancelled(waiter);
}

/* Call these just before a waiter sleeps and just after, to keep `reason` and `prepared`. */
WEFT__ALWAYS_INLINE void weft__park_begin(weft__waiter *waiter, const char *reason)
{
    waiter->reason = reason ? reason : "park";
    if (WEFT__UNLIKELY(waiter->cancellation) && !waiter->shielded)
        weft__expose_to_cancel(waiter);
}

static inline void weft__park_end(weft__waiter *waiter)
{
    waiter->reason = NULL;
    waiter->prepared = false;
}

/* Counts a turn, and tells whether it is time to look at the clock. */
WEFT__ALWAYS_INLINE bool weft__count_turn(weft__worker *worker)
{
    uint64_t turns = atomic_load_explicit(&worker->turns, memory_order_relaxed) + 1;
    atomic_store_explicit(&worker->turns, turns, memory_order_relaxed);
    return turns >= atomic_load_explicit(&worker->look_at_turn, memory_order_relaxed);
}

/* Starts loading what a switch to the task will need. The task may be any that ever existed. */
WEFT__ALWAYS_INLINE void weft__prefetch_task(const weft__task *task)
{
    const char *registers = task->fiber.context.registers;
    __builtin_prefetch(registers);
    __builtin_prefetch(registers + 63);
    __builtin_prefetch(&task->job);
    __builtin_prefetch(&task->waiter.prepared);
}

WEFT__ALWAYS_INLINE int weft__switch_to_task(weft__task *task)
{
    weft__here.task = task;
    weft__prefetch_task(task->follower);
    return weft__fiber_switch(weft__fibers.current, task->top);
}

/* The uncommon ways out of weft__suspend. */
WEFT__NOINLINE int weft__suspend_and_look(weft__task *task);
WEFT__NOINLINE int weft__switch_to_other(weft__worker *worker, weft__job *job);

/* Leaves `task` for `job`, which has just left the queue. NULL means the scheduling fiber. */
WEFT__ALWAYS_INLINE int weft__pass_on(weft__task *task, weft__job *job)
{
    if (job == &task->job)
        return 0;
    task->top = weft__fibers.current;
    if (WEFT__UNLIKELY(!job || job->fn || job->special))
        return weft__switch_to_other(task->waiter.worker, job);
    return weft__switch_to_task(WEFT__CONTAINER(job, weft__task, job));
}

/* Stops running the calling task until its job comes out of the queue. The job may be there
 * already, or may arrive at any moment: only this thread takes jobs out, so that cannot be too
 * early. */
WEFT__ALWAYS_INLINE int weft__suspend(weft__task *task)
{
    weft__worker *worker = weft__here.worker;
    worker->last_suspended->follower = task;
    worker->last_suspended = task;
    if (WEFT__UNLIKELY(weft__count_turn(worker)))
        return weft__suspend_and_look(task);
    return weft__pass_on(task, weft__dequeue(worker));
}

#endif
