/* Joins a set of timers to a worker. lab3-scheduler/given/driver.h says what a driver must do, and
 * given/timer_driver.c has the rest of this one. */
#include "timer_driver.h"

static void fire(void *timer)
{
    weft_timer_fire(timer);
}

/* The basic driver's wait, ending no later than the next timer. */
void weft__timer_driver_wait(weft__driver *driver, weft_time deadline)
{
    weft_basic_driver.wait(driver,
                           weft__time_min(deadline, weft_timers_next(weft__timers_of(driver))));
}

/* Collects every timer that is due. Fires those marked `only_wakes` on the spot, and queues a task
 * to fire each of the others, using the timer's own `job`, marked `borrowed`. */
void weft__timer_driver_dispatch(weft__driver *driver)
{
    weft_timer *timer;
    while (weft_timers_collect(weft__timers_of(driver), &timer, 1)) {
        if (timer->only_wakes) {
            weft_timer_fire(timer);
            continue;
        }
        timer->job = (weft__job){.fn = fire, .arg = timer, .borrowed = true};
        weft__enqueue(driver->worker, &timer->job);
    }
}

/* On any thread. The worker may be busy (see weft__expect_events) or asleep until a later time.
 * Wake it through driver->kind, because lab 5's driver shares this function. */
void weft__timer_driver_on_change(void *arg)
{
    weft__driver *driver = arg;
    weft__expect_events(driver->worker);
    if (weft__here.worker != driver->worker)
        driver->kind->wake(driver);
}
