/* The steps of a worker's life. Your code decides when to take each; it reaches the run queue, the
 * driver and the switch only through these, which is where later features attach. */
#ifndef WEFT__WORKER_H
#define WEFT__WORKER_H

#include "scheduler_internal.h"

/* ---- Yours to write. Each has its contract beside its stub. ---- */

void weft__run_ready(weft__worker *worker);
void weft__work(weft__worker *worker);
void weft__sleep(weft__worker *worker, weft_time deadline);
bool weft__tickle(weft__worker *worker);
bool weft__steal(weft__worker *thief);

WEFT__HOT void weft_yield(void);
WEFT__HOT int weft_go(weft_fn fn, void *arg);
WEFT__HOT int weft_scheduler_submit(weft_scheduler *scheduler, int worker, weft_fn fn, void *arg);

/* ---- Placing and stealing (balance.c). ---- */

WEFT__NOINLINE weft__worker *weft__least_loaded(weft_scheduler *scheduler);

/* The worker for a task that is submitted to `index`, which is valid or WEFT_ANY_WORKER. */
static inline weft__worker *weft__choose_worker(weft_scheduler *scheduler, int index)
{
    if (WEFT__LIKELY(scheduler->count == 1))
        return &scheduler->workers[0];
    return index == WEFT_ANY_WORKER ? weft__least_loaded(scheduler) : &scheduler->workers[index];
}

/* Whether taking a job from `victim` would help: it has a stealable one, and has either more tasks
 * than the thief or has been stuck in one task for a while. */
bool weft__may_steal(weft__worker *thief, weft__worker *victim);

/* Takes a job from the victim's queue with weft__runq_steal, or gives NULL. The job now counts as
 * the thief's, which must queue it. */
weft__job *weft__take_from(weft__worker *victim);

/* Sees to it that some idle worker keeps an eye on stealable jobs. */
WEFT__NOINLINE void weft__summon_watcher(weft_scheduler *scheduler);

/* ---- Queueing. ---- */

/* How many of the worker's queues may hold jobs. Until the final stage, only the first does. */
static inline unsigned weft__queues_in_use(const weft__worker *worker)
{
    return WEFT__UNLIKELY(worker->has_priorities) ? WEFT__PRIORITIES : 1;
}

/* For any thread. Whether a job that came through the shared door is waiting. */
static inline bool weft__has_mail(weft__worker *worker)
{
    for (unsigned i = 0; i < weft__queues_in_use(worker); i++) {
        if (weft__runq_has_shared(worker->queues[i]))
            return true;
    }
    return false;
}

static inline bool weft__has_stealable(weft__worker *worker)
{
    for (unsigned i = 0; i < weft__queues_in_use(worker); i++) {
        if (weft__runq_has_stealable(worker->queues[i]))
            return true;
    }
    return false;
}

/* Whether the calling thread is this worker's. The caller is worker 0's even while not working. */
bool weft__owns(const weft__worker *worker);

static inline bool weft__is_visitor(const weft_scheduler *scheduler)
{
    return !weft__here.worker || weft__here.worker->scheduler != scheduler;
}

/* The general cases of the functions below (queueing.c). */
WEFT__NOINLINE bool weft__admit_visitor(weft_scheduler *scheduler);
WEFT__NOINLINE void weft__enqueue_any(weft__worker *worker, weft__job *job);
WEFT__NOINLINE void weft__notify_any(weft__worker *worker);
WEFT__NOINLINE void weft__post_from_outside(weft__worker *worker, weft__job *job);

/* Put these round any code that makes jobs for a scheduler or queues them. For its own workers they
 * take no lock. Any other thread holds the scheduler's lock in between, so the scheduler cannot
 * stop and be freed under it. Begin gives false, and needs no end, if it has stopped already. */
static inline bool weft__visit_begin(weft_scheduler *scheduler)
{
    if (WEFT__UNLIKELY(weft__is_visitor(scheduler)))
        return weft__admit_visitor(scheduler);
    /* A worker outside any task may be in on_worker_stop, after the end. */
    return WEFT__LIKELY(weft__here.task) || !scheduler->stopped;
}

static inline void weft__visit_end(weft_scheduler *scheduler)
{
    if (WEFT__UNLIKELY(weft__is_visitor(scheduler)))
        weft__unlock(&scheduler->lock);
}

/* Appends the job to the worker's queue, through the cheaper door where it can. Once another worker
 * can see the job, it may run and be freed at any moment. This wakes nobody. */
WEFT__ALWAYS_INLINE void weft__enqueue(weft__worker *worker, weft__job *job)
{
    if (WEFT__LIKELY(weft__here.worker == worker && job->priority == WEFT__NORMAL &&
                     (!job->fn || worker->scheduler->count == 1)))
        weft__runq_push_local(worker->queues[WEFT__NORMAL], job);
    else
        weft__enqueue_any(worker, job);
}

/* Call this after queueing. It tickles the worker, unless that is the calling thread. */
static inline void weft__notify(weft__worker *worker)
{
    if (WEFT__UNLIKELY(weft__here.worker != worker || worker->scheduler->count > 1))
        weft__notify_any(worker);
}

/* All the steps for one job whose scheduler cannot have stopped, such as a parked task's. */
WEFT__ALWAYS_INLINE void weft__post(weft__worker *worker, weft__job *job)
{
    if (WEFT__LIKELY(weft__here.worker == worker))
        weft__enqueue(worker, job);
    else
        weft__post_from_outside(worker, job);
}

WEFT__NOINLINE weft__job *weft__dequeue_by_priority(weft__worker *worker);

/* For the worker's own thread. The next job, or NULL. */
WEFT__ALWAYS_INLINE weft__job *weft__dequeue(weft__worker *worker)
{
    if (WEFT__UNLIKELY(worker->has_priorities))
        return weft__dequeue_by_priority(worker);
    return weft__runq_pop(worker->queues[WEFT__NORMAL]);
}

/* For a counter that only the calling thread changes, which needs no locked instruction. */
static inline void weft__count(atomic_size_t *counter)
{
    size_t count = atomic_load_explicit(counter, memory_order_relaxed);
    atomic_store_explicit(counter, count + 1, memory_order_relaxed);
}

/* Tasks that have started and not ended. */
static inline size_t weft__live_tasks(const weft__worker *worker)
{
    size_t finished = worker->finished;
    return worker->started - finished;
}

/* ---- Looking for events while busy (poll.c). ---- */

/* Asks the driver for events and queues their jobs, if it has not been asked for a while. */
void weft__poll_if_due(weft__worker *worker);

/* For a driver, on any thread: something is pending now, so watch the clock at every turn. */
static inline void weft__expect_events(weft__worker *worker)
{
    atomic_store_explicit(&worker->expects_events, true, memory_order_relaxed);
    atomic_store_explicit(&worker->look_at_turn, 0, memory_order_relaxed);
}

/* ---- Resting (poll.c, worker.c). All but the last are for the worker's own thread. ---- */

/* Frees spare stacks and retries starved jobs. Returns when it next has to be called. */
weft_time weft__tidy(weft__worker *worker);

/* Whether the worker's queue is empty. */
bool weft__is_idle(weft__worker *worker);

/* Whether it also has no parked or starved task, and nothing pending in its driver. */
bool weft__is_drained(weft__worker *worker);

/* Waits in the driver until `deadline` at the latest. */
void weft__driver_wait(weft__worker *worker, weft_time deadline);

/* Queues the jobs for whatever happened. It must follow every weft__sleep. */
void weft__dispatch(weft__worker *worker);

/* For any thread. Whether work has come for a worker since it found itself drained. */
bool weft__has_news(weft__worker *worker);

/* ---- Coming and going (worker.c, scheduler.c). ---- */

/* With the scheduler's lock held: sets `dismissed` and wakes the worker, asleep yet or not. */
void weft__dismiss(weft__worker *worker);

/* 0 if the calling thread may work as worker 0 now; otherwise -EPERM or -EDEADLK. */
int weft__check_caller(weft_scheduler *scheduler);

/* Runs loop(worker 0) on the caller's scheduling fiber. */
void weft__work_as_caller(weft_scheduler *scheduler, void (*loop)(weft__worker *));

/* Waits for the worker threads to end. Any number of threads may call it, any number of times.
 * Returns what weft_scheduler_stop is to return: in this lab, always 0. */
int weft__join_workers(weft_scheduler *scheduler);

#endif
