/* A thread becomes a worker, and stops being one. */
#include <errno.h>

#include "at_fork.h"
#include "registry.h"
#include "signal_mask.h"
#include "task_pool.h"
#include "worker_private.h"

WEFT__THREAD_LOCAL weft__thread_state weft__here;

weft__mutex weft__registry_lock;
weft__list weft__schedulers;

static void become(weft__worker *worker)
{
    weft__here.worker = worker;
    weft__here.task = NULL;
    weft__fibers.yield_to_scheduler = worker ? weft_yield : NULL;
}

/* The child of a fork has no other workers, and shares its drivers' descriptors with the parent. It
 * goes on as a plain thread. */
static void resign_in_child(void)
{
    become(NULL);
    weft__registry_lock = (weft__mutex){0};
    weft__schedulers = (weft__list){0};
}

__attribute__((constructor)) static void resign_after_fork(void)
{
    weft__at_fork(NULL, NULL, resign_in_child);
}

static void publish_thread(weft__worker *worker, const weft__thread_state *state)
{
    /* A dump that has the lock need not wait for this worker to stand still. */
    worker->extension.held = true;
    weft__lock(&weft__registry_lock);
    worker->extension.held = false;
    worker->thread_state = state;
    weft__unlock(&weft__registry_lock);
}

static void work(weft__worker *worker, void (*loop)(weft__worker *))
{
    const weft_scheduler_options *options = &worker->scheduler->options;
    worker->scheduling = weft_fiber_current();
    worker->next_poll = 0;
    worker->extension.thread_id = weft_thread_id(NULL);
    become(worker);
    publish_thread(worker, &weft__here);
    weft__on_worker_start(worker);
    if (options->on_worker_start)
        options->on_worker_start(options->arg);
    weft__fp_save(&worker->fp_control);
    loop(worker);
    weft__watch_hand_over(worker);
    if (options->on_worker_stop)
        options->on_worker_stop(options->arg);
    weft__on_worker_stop(worker);
    publish_thread(worker, NULL);
    become(NULL);
}

/* A thread of our own needs no extra fiber: its main fiber does the scheduling. */
void weft__worker_thread(void *arg)
{
    weft__worker *worker = arg;
    /* Waits until the scheduler is complete. One that could not be completed has stopped. */
    if (!weft__visit_begin(worker->scheduler))
        return;
    weft__visit_end(worker->scheduler);
    weft__here.signals.held = weft__real_mask(SIG_BLOCK, 0);
    work(worker, weft__work);
    weft__task_pool_empty(&worker->pool);
}

typedef struct shift {
    weft__worker *worker;
    void (*loop)(weft__worker *);
} shift;

static void caller_fiber_main(void *arg)
{
    const shift *shift = arg;
    work(shift->worker, shift->loop);
}

void weft__work_as_caller(weft_scheduler *scheduler, void (*loop)(weft__worker *))
{
    shift shift = {&scheduler->workers[0], loop};
    weft_fiber *fiber = scheduler->caller_fiber;
    /* By hand, because weft_fiber_reset refuses a fiber that has never run. */
    fiber->fn = caller_fiber_main;
    fiber->arg = &shift;
    fiber->state = WEFT_FIBER_READY;
    weft__fiber_rewind(fiber);
    shift.worker->absent = false;
    weft_fiber_resume(fiber);
    shift.worker->absent = true;
}

int weft__check_caller(weft_scheduler *scheduler)
{
    if (!scheduler->caller_fiber || !weft__owns(&scheduler->workers[0]))
        return -EPERM;
    return weft__here.worker ? -EDEADLK : 0;
}

bool weft__is_idle(weft__worker *worker)
{
    for (unsigned i = 0; i < weft__queues_in_use(worker); i++) {
        if (!weft__runq_is_empty(worker->queues[i]))
            return false;
    }
    return true;
}

bool weft__has_news(weft__worker *worker)
{
    return weft__has_mail(worker) || worker->driver->kind->pending(worker->driver);
}

bool weft__is_drained(weft__worker *worker)
{
    return weft__live_tasks(worker) == 0 && !worker->starved.first && weft__is_idle(worker) &&
           !weft__has_news(worker);
}

void weft__dismiss(weft__worker *worker)
{
    worker->dismissed = true;
    worker->driver->kind->wake(worker->driver);
}

weft_scheduler *weft_scheduler_current(void)
{
    return weft__here.worker ? weft__here.worker->scheduler : NULL;
}

int weft_worker_index(void)
{
    return weft__here.worker ? (int)weft__here.worker->index : -EPERM;
}
