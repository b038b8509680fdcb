/* What Weft's own benchmark programs share. */
#ifndef ON_WEFT_H
#define ON_WEFT_H

#include <weft/weft.h>

#include "bench.h"

#define MUST_WORK(call) MUST((call) == 0)

/* The case's size, and where its first task leaves the figure. */
static long size;
static double figure;

static inline double run_task(weft_fn first, long case_size, unsigned workers)
{
    size = case_size;
    MUST_WORK(weft_run(workers, first, NULL));
    return figure;
}

/* Defines a case whose body is the first task of a weft_run. */
#define TASK_CASE(name)                                   \
    static void name##_task(void *unused);                \
    static double name(long case_size, unsigned workers)  \
    {                                                     \
        return run_task(name##_task, case_size, workers); \
    }                                                     \
    static void name##_task(__attribute__((unused)) void *unused)

static inline weft_chan *new_chan(size_t capacity)
{
    weft_chan *chan;
    MUST_WORK(weft_chan_create(&chan, capacity));
    return chan;
}

/* Runs `count` tasks, dealt out to the workers in turn, and waits for them. Each gets its index. */
static inline void run_all(weft_task_fn fn, long count)
{
    weft_task **tasks = calloc((size_t)count, sizeof *tasks);
    MUST(tasks);
    unsigned workers = weft_scheduler_workers(weft_scheduler_current());
    for (long i = 0; i < count; i++) {
        weft_task_options options = {.pinned = true, .worker = (unsigned)i % workers};
        MUST_WORK(weft_spawn(&tasks[i], fn, (void *)i, &options));
    }
    for (long i = 0; i < count; i++)
        MUST_WORK(weft_join(tasks[i], NULL));
    free(tasks);
}

#endif
