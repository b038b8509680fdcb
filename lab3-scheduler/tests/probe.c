/* The basic driver, with a window for the tests to look through. */
#include "scheduler_support.h"

struct probe probes[MAX_PROBES];

static struct probe *probe_of(const weft__driver *driver)
{
    return &probes[driver->worker->index];
}

static int probe_init(weft__driver *driver)
{
    CHECK_LT(driver->worker->index, MAX_PROBES);
    return weft_basic_driver.init(driver);
}

static void probe_fini(weft__driver *driver)
{
    weft_basic_driver.fini(driver);
}

static void probe_wait(weft__driver *driver, weft_time deadline)
{
    struct probe *probe = probe_of(driver);
    if (deadline == 0)
        return;
    probe->thread_id = test_thread_id();
    probe->deadline = deadline;
    probe->waits++;
    if (probe->instead_of_wait)
        probe->instead_of_wait(driver->worker);
    else
        weft_basic_driver.wait(driver, deadline);
    if (probe->hold)
        WAIT_UNTIL(!probe->hold);
}

static void probe_dispatch(weft__driver *driver)
{
    struct probe *probe = probe_of(driver);
    weft__worker *worker = driver->worker;
    if (probe->event_happened && atomic_exchange(&probe->event_registered, false))
        CHECK_OK(weft_scheduler_submit(worker->scheduler, (int)worker->index, count_task, NULL));
    if (probe->after_dispatch)
        probe->after_dispatch(worker);
}

static void probe_wake(weft__driver *driver)
{
    probe_of(driver)->wakes++;
    weft_basic_driver.wake(driver);
    if (probe_of(driver)->after_wake)
        probe_of(driver)->after_wake(driver->worker);
}

static bool probe_pending(weft__driver *driver)
{
    return probe_of(driver)->event_registered;
}

const weft_driver probe_driver = {
    .extends = &weft_basic_driver,
    .size = sizeof(weft__driver),
    .init = probe_init,
    .fini = probe_fini,
    .wait = probe_wait,
    .dispatch = probe_dispatch,
    .wake = probe_wake,
    .pending = probe_pending,
};

static weft_scheduler *create(unsigned workers, bool use_caller)
{
    const weft_driver *driver = workers <= MAX_PROBES ? &probe_driver : &weft_basic_driver;
    weft_scheduler_options options = {
        .workers = workers, .use_caller = use_caller, .driver = driver};
    weft_scheduler *scheduler;
    CHECK_OK(weft_scheduler_create(&scheduler, &options));
    return scheduler;
}

weft_scheduler *caller_and_threads(unsigned threads)
{
    return create(threads + 1, true);
}

weft_scheduler *threads_only(unsigned threads)
{
    return create(threads, false);
}

weft_scheduler *without_threads(unsigned workers, bool use_caller)
{
    wrappers.no_threads = true;
    weft_scheduler *scheduler = create(workers, use_caller);
    wrappers.no_threads = false;
    return scheduler;
}

void destroy_without_stop(weft_scheduler *scheduler)
{
    wrappers.no_stop = true;
    weft_scheduler_destroy(scheduler);
    wrappers.no_stop = false;
}

void wait_until_worker_sleeps(unsigned index)
{
    WAIT_UNTIL(probes[index].waits > 0);
    wait_until_asleep(probes[index].thread_id);
}
