#include <errno.h>
#include <stdlib.h>

#include "task_pool.h"
#include "worker_private.h"

/* Gives a finished or new task the job's function to run. */
static void assign(weft__worker *worker, weft__task *task, weft__job *job)
{
    task->fn = job->fn;
    task->job.arg = job->arg;
    task->fiber.id = weft__fiber_next_id();
    task->job.priority = job->priority;
    if (WEFT__UNLIKELY(task->extension.used)) {
        task->extension.used = false;
        strcpy(task->fiber.name, WEFT__TASK_NAME);
    }
    weft__count(&worker->started);
    if (!job->borrowed)
        weft__job_cache_put(&worker->jobs, job);
}

__attribute__((always_inline)) static inline void call_function(weft__worker *worker,
                                                                weft__task *task)
{
    *weft__fibers.errno_address = 0;
    weft__fp_load(&worker->fp_control);
    if (WEFT__UNLIKELY(worker->scheduler->count > 1) && worker->started % WEFT__SAMPLE_EVERY == 0)
        weft__call_sample(worker, task);
    else
        task->fn(task->job.arg); // NOLINT(clang-analyzer-core.CallAndMessage): set by assign
    /* Only in the child of a fork. As on a thread, the function's end is the child's. */
    if (WEFT__UNLIKELY(weft__here.task != task))
        exit(0);
    if (WEFT__UNLIKELY(task->waiter.prepared))
        weft_park_abandon();
    if (WEFT__UNLIKELY(task->extension.used))
        weft__on_task_end(task);
    task->fn = NULL;
    weft__count(&worker->finished);
}

static weft__job *take_starved(weft__worker *worker)
{
    weft__job *job = weft__job_list_pop(&worker->starved);
    if (!worker->starved.first)
        worker->scheduler->starving--;
    return job;
}

static weft__job *job_after_end(weft__worker *worker)
{
    if (WEFT__UNLIKELY(weft__count_turn(worker)) && weft__poll_is_due(worker))
        return NULL;
    if (WEFT__UNLIKELY(worker->starved.first) && !worker->starved.first->special)
        return take_starved(worker);
    return weft__dequeue(worker);
}

/* A task cannot free the stack that it is running on. */
static _Noreturn void end_dedicated(weft__worker *worker, weft__task *task)
{
    if (worker->extension.observed)
        weft__observe_turn(worker);
    worker->ended = task;
    task->fiber.state = WEFT_FIBER_TERM;
    weft__here.task = NULL;
    weft__fiber_exit(&task->fiber, worker->scheduling);
}

void weft__task_main(void *arg)
{
    weft__task *task = arg;
    weft__worker *worker = task->waiter.worker;
    if (worker->started == 1)
        weft__on_first_task(task);
    for (;;) {
        call_function(worker, task);
        if (WEFT__UNLIKELY(task->extension.dedicated))
            end_dedicated(worker, task);
        weft__job *job = job_after_end(worker);
        if (job && job->fn && !job->special) {
            assign(worker, task, job);
        } else {
            weft__task_pool_put(&worker->pool, task);
            weft__pass_on(task, job);
        }
    }
}

static weft__task *find_task(weft__worker *worker, const weft__job *job)
{
    if (WEFT__UNLIKELY(job->special))
        return weft__special_create(worker, job);
    weft__task *task = weft__task_pool_take(&worker->pool);
    return task ? task : weft__task_create(worker, worker->scheduler->options.stack_size);
}

WEFT__HOT int weft__switch_to_other(weft__worker *worker, weft__job *job)
{
    bool plain = job && !job->special && !worker->starved.first;
    weft__task *task = plain ? weft__task_pool_take(&worker->pool) : NULL;
    if (task) {
        assign(worker, task, job);
        return weft__switch_to_task(task);
    }
    /* Making a stack takes more room than a nearly full one should have to spare. */
    worker->handed_back = job;
    weft__here.task = NULL;
    return weft__fiber_switch(weft__fibers.current, worker->scheduling);
}

/* A task that has waited for IO comes back through several frames, which have left the cache. */
static void prefetch_frames(const weft__task *task)
{
    for (uintptr_t offset = 128; offset < 640; offset += 64)
        __builtin_prefetch((void *)((uintptr_t)task->fiber.context.registers + offset));
}

int weft__suspend_and_look(weft__task *task)
{
    if (WEFT__UNLIKELY(weft__here.changed_state))
        return weft__suspend_with_state(task);
    weft__worker *worker = task->waiter.worker;
    weft__job *job = weft__poll_is_due(worker) ? NULL : weft__dequeue(worker);
    if (job && !job->fn)
        prefetch_frames(WEFT__CONTAINER(job, weft__task, job)->follower);
    return weft__pass_on(task, job);
}

static void starve(weft__worker *worker, weft__job *job)
{
    if (!worker->starved.first)
        worker->scheduler->starving++;
    weft__job_list_push(&worker->starved, job);
}

static void run_one(weft__worker *worker, weft__job *job)
{
    weft__count_turn(worker);
    weft__task *task;
    if (job->fn) {
        /* Jobs that are already waiting for a stack go first. */
        task = worker->starved.first ? NULL : find_task(worker, job);
        if (!task) {
            starve(worker, job);
            return;
        }
        assign(worker, task, job);
    } else {
        task = WEFT__CONTAINER(job, weft__task, job);
    }
    if (WEFT__UNLIKELY(task->job.special) && !weft__special_enter(task)) {
        starve(worker, &task->job);
        return;
    }
    weft__switch_to_task(task);
    if (WEFT__UNLIKELY(worker->ended)) {
        /* A dump may be walking the tasks. */
        if (worker->extension.observed)
            weft__observe_loop(worker);
        weft__special_destroy(worker->ended);
        worker->ended = NULL;
    }
}

void weft__run(weft__worker *worker, weft__job *job)
{
    weft__watch_hand_over(worker);
    while (job) {
        worker->handed_back = NULL;
        run_one(worker, job);
        job = worker->handed_back;
    }
}

void weft__retry_starved(weft__worker *worker)
{
    for (weft__job *job; (job = worker->starved.first);) {
        weft__task *task = job->fn ? find_task(worker, job) : WEFT__CONTAINER(job, weft__task, job);
        if (!task)
            return;
        take_starved(worker);
        if (job->fn)
            assign(worker, task, job);
        weft__enqueue(worker, &task->job);
    }
}

void weft__wake_cancelled(weft__waiter *waiter)
{
    weft_wake((weft_token){waiter, waiter->ticket}, -ECANCELED);
}
