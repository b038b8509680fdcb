/* Joins a set of timers to a worker. lab3-scheduler/given/driver.h says what a driver must do, and
 * given/timer_driver.c has the rest of this one. */
#include "timer_driver.h"
#include "todo.h"

// BEGIN TASK 4.6
static void fire(void *timer)
{
    weft_timer_fire(timer);
}

static void fire_or_queue(weft__worker *worker, weft_timer *timer)
{
    if (timer->only_wakes) {
        weft_timer_fire(timer);
        return;
    }
    timer->job = (weft__job){.fn = fire, .arg = timer, .borrowed = true};
    weft__enqueue(worker, &timer->job);
}
// END TASK

/* The basic driver's wait, ending no later than the next timer. */
void weft__timer_driver_wait(weft__driver *driver, weft_time deadline)
{
    // BEGIN TASK 4.6
    weft_time next = weft_timers_next(weft__timers_of(driver));
    weft_basic_driver.wait(driver, weft__time_min(deadline, next));
    // END TASK
}

/* Collects every timer that is due. Fires those marked `only_wakes` on the spot, and queues a task
 * to fire each of the others, using the timer's own `job`, marked `borrowed`. */
void weft__timer_driver_dispatch(weft__driver *driver)
{
    // BEGIN TASK 4.6
    weft_timer *due[64];
    size_t count;
    do {
        count = weft_timers_collect(weft__timers_of(driver), due, WEFT__LENGTH(due));
        for (size_t i = 0; i < count; i++)
            fire_or_queue(driver->worker, due[i]);
    } while (count == WEFT__LENGTH(due));
    // END TASK
}

/* On any thread. The worker may be busy (see weft__expect_events) or asleep until a later time.
 * Wake it through driver->kind, because lab 5's driver shares this function. */
void weft__timer_driver_on_change(void *arg)
{
    // BEGIN TASK 4.6
    weft__driver *driver = arg;
    weft__expect_events(driver->worker);
    /* A worker that makes the change itself is awake, and looks before it next sleeps. */
    if (weft__here.worker != driver->worker)
        driver->kind->wake(driver);
    // END TASK
}
