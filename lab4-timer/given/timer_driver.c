#include "timer_driver.h"

static int init(weft__driver *base)
{
    weft__timer_driver *driver = WEFT__CONTAINER(base, weft__timer_driver, base);
    int error = weft_basic_driver.init(base);
    if (error)
        return error;
    weft_timers_options options = {
        .on_change = weft__timer_driver_on_change, .arg = base, .may_wake_early = true};
    error = weft_timers_create(&driver->timers, &options);
    if (error)
        weft_basic_driver.fini(base);
    return error;
}

static void fini(weft__driver *driver)
{
    weft_timers_destroy(weft__timers_of(driver));
    weft_basic_driver.fini(driver);
}

static void wake(weft__driver *driver)
{
    weft_basic_driver.wake(driver);
}

static bool pending(weft__driver *driver)
{
    return weft_timers_count(weft__timers_of(driver)) > 0;
}

const weft_driver weft_timer_driver = {
    .extends = &weft_basic_driver,
    .size = sizeof(weft__timer_driver),
    .init = init,
    .fini = fini,
    .wait = weft__timer_driver_wait,
    .dispatch = weft__timer_driver_dispatch,
    .wake = wake,
    .pending = pending,
};

static weft_timers *timers_of_worker(const weft__worker *worker)
{
    weft__driver *driver = weft__driver_as(worker->driver, &weft_timer_driver);
    return driver ? weft__timers_of(driver) : NULL;
}

weft_timers *weft_timers_current(void)
{
    return weft__here.worker ? timers_of_worker(weft__here.worker) : NULL;
}

weft_timers *weft_scheduler_timers(weft_scheduler *scheduler, unsigned worker)
{
    return worker < scheduler->count ? timers_of_worker(&scheduler->workers[worker]) : NULL;
}
