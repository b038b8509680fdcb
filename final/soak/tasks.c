/* Starting, ending and disturbing tasks at random. */
#include "soak.h"

typedef struct errand {
    weft_task_fn fn;
    void *arg;
} errand;

/* The canary shows a shared stack that was put back wrong. */
static void *run_counted(void *arg)
{
    errand own = *(errand *)arg;
    volatile uintptr_t canary = ~(uintptr_t)own.arg;
    free(arg);
    int worker = weft_worker_index();
    void *result = own.fn(own.arg);
    REQUIRE(canary == ~(uintptr_t)own.arg && weft_worker_index() == worker);
    atomic_fetch_add_explicit(&totals.finished, 1, memory_order_relaxed);
    return result;
}

weft_task *start(const char *name, weft_task_fn fn, void *arg)
{
    errand *copy = allocate(sizeof *copy);
    *copy = (errand){fn, arg};
    weft_task_options options = {
        .name = name,
        .pinned = one_in(3),
        .worker = below(weft_scheduler_workers(weft_scheduler_current())),
        .priority = one_in(4) ? below(3) : WEFT_PRIORITY_NORMAL,
        .shared_stack = one_in(3),
    };
    if (!options.shared_stack && one_in(8))
        options.stack_size = 96 * 1024;
    weft_task *task;
    while (true) {
        int error = weft_spawn(&task, run_counted, copy, &options);
        if (!error)
            break;
        REQUIRE(error == -ENOMEM);
        weft_sleep(WEFT_MILLISECOND);
    }
    atomic_fetch_add_explicit(&totals.accepted, 1, memory_order_relaxed);
    return task;
}

intptr_t finish(weft_task *task)
{
    void *result;
    for (int error; (error = weft_join_until(task, &result, some_deadline()));)
        REQUIRE(error == -ETIMEDOUT || error == -ENOMEM);
    return (intptr_t)result;
}

void maybe_cancel(weft_task *task)
{
    dawdle();
    if (one_in(2))
        return;
    weft_cancel(task);
    atomic_fetch_add_explicit(&totals.cancels, 1, memory_order_relaxed);
}

weft_time some_deadline(void)
{
    if (one_in(2))
        return WEFT_NEVER;
    return one_in(4) ? 0 : weft_after(below(200) * WEFT_MICROSECOND);
}

void dawdle(void)
{
    for (unsigned turns = below(4); turns > 0; turns--)
        weft_yield();
    if (one_in(8))
        weft_sleep(below(300) * WEFT_MICROSECOND);
}

bool gave_up(long result)
{
    return result == -ETIMEDOUT || result == -ENOMEM || (result == -ECANCELED && weft_cancelled());
}
