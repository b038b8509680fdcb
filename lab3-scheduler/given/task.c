#include <errno.h>
#include <stdlib.h>

#include "task_pool.h"
#include "worker_private.h"

/* Gives a finished or new task the job's function to run. */
static void assign(weft__worker *worker, weft__task *task, weft__job *job)
{
    task->fn = job->fn;
    task->arg = job->arg;
    task->fiber.id = weft__fiber_next_id();
    worker->live++;
    if (!job->borrowed)
        weft__job_cache_put(&worker->jobs, job);
}

static void call_function(weft__worker *worker, weft__task *task)
{
    *weft__fibers.errno_address = 0;
    weft__fp_load(&worker->fp_control);
    // NOLINTNEXTLINE(clang-analyzer-core.CallAndMessage): another fiber has set it
    task->fn(task->arg);
    /* Only in the child of a fork. As on a thread, the function's end is the child's. */
    if (WEFT__UNLIKELY(weft__here.task != task))
        exit(0);
    if (WEFT__UNLIKELY(task->waiter.prepared))
        weft_park_abandon();
    task->fn = NULL;
    worker->live--;
    size_t finished = atomic_load_explicit(&worker->finished, memory_order_relaxed);
    atomic_store_explicit(&worker->finished, finished + 1, memory_order_relaxed);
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
    return WEFT__UNLIKELY(worker->starved.first) ? take_starved(worker) : weft__dequeue(worker);
}

static void task_main(void *arg)
{
    weft__task *task = arg;
    weft__worker *worker = task->waiter.worker;
    for (;;) {
        call_function(worker, task);
        weft__job *job = job_after_end(worker);
        if (job && job->fn) {
            assign(worker, task, job);
        } else {
            weft__task_pool_put(&worker->pool, task);
            weft__pass_on(task, job);
        }
    }
}

static weft__task *find_task(weft__worker *worker)
{
    weft__task *task = weft__task_pool_take(&worker->pool);
    return task ? task : weft__task_create(worker, task_main);
}

int weft__switch_to_other(weft__worker *worker, weft__job *job)
{
    weft__task *task = job && !worker->starved.first ? weft__task_pool_take(&worker->pool) : NULL;
    if (task) {
        assign(worker, task, job);
        return weft__switch_to_task(task);
    }
    /* Making a stack takes more room than a nearly full one should have to spare. */
    worker->handed_back = job;
    weft__here.task = NULL;
    return weft__fiber_switch(weft__fibers.current, worker->scheduling);
}

int weft__suspend_and_look(weft__task *task)
{
    weft__worker *worker = task->waiter.worker;
    return weft__pass_on(task, weft__poll_is_due(worker) ? NULL : weft__dequeue(worker));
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
    if (!job->fn) {
        weft__switch_to_task(WEFT__CONTAINER(job, weft__task, job));
        return;
    }
    /* Jobs that are already waiting for a stack go first. */
    weft__task *task = worker->starved.first ? NULL : find_task(worker);
    if (!task) {
        starve(worker, job);
        return;
    }
    assign(worker, task, job);
    weft__switch_to_task(task);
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
    while (worker->starved.first) {
        weft__task *task = find_task(worker);
        if (!task)
            return;
        assign(worker, task, take_starved(worker));
        weft__enqueue(worker, &task->job);
    }
}
