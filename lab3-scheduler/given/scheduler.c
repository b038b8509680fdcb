/* Building a scheduler and taking it apart. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "registry.h"
#include "signal_mask.h"
#include "task_pool.h"
#include "worker_private.h"

/* The caller's scheduling fiber runs the drivers and on_worker_start. */
#define SCHEDULING_STACK ((size_t)256 * 1024)

static int create_driver(weft__worker *worker, const weft_driver *kind)
{
    weft__driver *driver = calloc(1, kind->size);
    if (!driver)
        return -ENOMEM;
    driver->kind = kind;
    driver->worker = worker;
    int error = kind->init(driver);
    if (error) {
        free(driver);
        return error;
    }
    worker->driver = driver;
    return 0;
}

static int init_worker(weft_scheduler *scheduler, unsigned index)
{
    weft__worker *worker = &scheduler->workers[index];
    worker->scheduler = scheduler;
    worker->index = index;
    worker->jobs.depot = &scheduler->depot;
    for (size_t i = 0; i < WEFT__PRIORITIES; i++) {
        worker->queues[i] = weft__runq_create();
        if (!worker->queues[i])
            return -ENOMEM;
    }
    const weft_driver *kind = scheduler->options.driver;
    return create_driver(worker, kind ? kind : weft__default_driver);
}

/* weft__work_as_caller gives the fiber its real function. */
static int enlist_caller(weft_scheduler *scheduler)
{
    weft_fiber_options options = {.name = "scheduler", .stack_size = SCHEDULING_STACK};
    scheduler->workers[0].absent = true;
    return weft_fiber_create(&scheduler->caller_fiber, weft__worker_thread, NULL, &options);
}

static int start_thread(weft__worker *worker, const char *prefix)
{
    char name[WEFT_NAME_SIZE];
    snprintf(name, sizeof name, "%.24s-%u", prefix ? prefix : "weft",
             worker->index % WEFT_MAX_WORKERS);
    weft_thread_options options = {.name = name, .block_signals = true};
    return weft_thread_create(&worker->thread, weft__worker_thread, worker, &options);
}

static int build(weft_scheduler *scheduler)
{
    const weft_scheduler_options *options = &scheduler->options;
    int error = 0;
    for (unsigned i = 0; i < scheduler->count && !error; i++)
        error = init_worker(scheduler, i);
    if (!error && options->use_caller)
        error = enlist_caller(scheduler);
    weft__lock(&scheduler->lock);
    for (unsigned i = options->use_caller; i < scheduler->count && !error; i++)
        error = start_thread(&scheduler->workers[i], options->name);
    scheduler->stopped = error != 0;
    weft__unlock(&scheduler->lock);
    return error;
}

/* Works on a half-built scheduler too. Whatever threads it has are ending. */
static void take_apart(weft_scheduler *scheduler)
{
    /* The visitor that queued the last job may not have left yet. */
    weft__lock(&scheduler->lock);
    weft__unlock(&scheduler->lock);
    weft__join_workers(scheduler);

    for (unsigned i = 0; i < scheduler->count; i++) {
        weft__worker *worker = &scheduler->workers[i];
        if (worker->driver)
            worker->driver->kind->fini(worker->driver);
        free(worker->driver);
        for (size_t priority = 0; priority < WEFT__PRIORITIES; priority++)
            weft__runq_destroy(worker->queues[priority]);
        weft__task_pool_empty(&worker->pool);
        weft__task_pool_destroy(&worker->pool);
        weft__job_cache_empty(&worker->jobs);
    }
    weft__job_cache_empty(&scheduler->jobs);
    weft__job_depot_empty(&scheduler->depot);
    weft_fiber_destroy(scheduler->caller_fiber);
    free(scheduler);
}

static unsigned count_workers(unsigned wanted)
{
    if (wanted)
        return wanted;
    unsigned cpus = weft__default_workers();
    return cpus < WEFT_MAX_WORKERS ? cpus : WEFT_MAX_WORKERS;
}

int weft_scheduler_create(weft_scheduler **out, const weft_scheduler_options *options)
{
    static const weft_scheduler_options defaults;
    if (!options)
        options = &defaults;
    if (!out || options->workers > WEFT_MAX_WORKERS || options->stack_size > WEFT_STACK_MAX)
        return -EINVAL;
    unsigned count = count_workers(options->workers);
    size_t size = sizeof(weft_scheduler) + count * sizeof(weft__worker);
    weft_scheduler *scheduler = aligned_alloc(_Alignof(weft_scheduler), size);
    if (!scheduler)
        return -ENOMEM;
    memset(scheduler, 0, size);
    scheduler->options = *options;
    scheduler->count = count;
    scheduler->signal_mask = weft__programs_mask();
    scheduler->jobs.depot = &scheduler->depot;
    int error = build(scheduler);
    if (error) {
        take_apart(scheduler);
        return error;
    }
    weft__lock(&weft__registry_lock);
    weft__list_append(&weft__schedulers, &scheduler->link);
    weft__unlock(&weft__registry_lock);
    *out = scheduler;
    return 0;
}

int weft__join_workers(weft_scheduler *scheduler)
{
    weft__lock(&scheduler->join_lock);
    for (unsigned i = 0; i < scheduler->count; i++) {
        weft__worker *worker = &scheduler->workers[i];
        if (worker->thread)
            weft_thread_join(worker->thread);
        worker->thread = NULL;
    }
    weft__unlock(&scheduler->join_lock);
    return scheduler->failure;
}

/* A caller that is the only worker, and has nothing left to do, has nothing to wait for. */
static bool needs_stop(weft_scheduler *scheduler)
{
    return scheduler->count > 1 || weft__check_caller(scheduler) != 0 ||
           !weft__is_drained(&scheduler->workers[0]);
}

void weft_scheduler_destroy(weft_scheduler *scheduler)
{
    if (!scheduler)
        return;
    int error = needs_stop(scheduler) ? weft_scheduler_stop(scheduler) : 0;
    if (error && error != scheduler->failure)
        weft__panic("cannot destroy a scheduler from %s",
                    error == -EPERM ? "a thread other than its creator" : "a task");
    weft__lock(&weft__registry_lock);
    weft__list_remove(&weft__schedulers, &scheduler->link);
    weft__unlock(&weft__registry_lock);
    take_apart(scheduler);
}

unsigned weft_scheduler_workers(const weft_scheduler *scheduler)
{
    return scheduler->count;
}
