/* Joins a set of timers to a worker. lab3-scheduler/given/driver.h says what a driver must do, and
 * given/timer_driver.c has the rest of this one. */
#include "timer_driver.h"
#include "todo.h"

/* The basic driver's wait, ending no later than the next timer. */
void weft__timer_driver_wait(weft__driver *driver, weft_time deadline)
{
    WEFT_TODO("4.6", driver, deadline);
}

/* Collects every timer that is due. Fires those marked `only_wakes` on the spot, and queues a task
 * to fire each of the others, using the timer's own `job`, marked `borrowed`. */
void weft__timer_driver_dispatch(weft__driver *driver)
{
    WEFT_TODO("4.6", driver);
}

/* On any thread. The worker may be busy (see weft__expect_events) or asleep until a later time.
 * Wake it through driver->kind, because lab 5's driver shares this function. */
void weft__timer_driver_on_change(void *arg)
{
    WEFT_TODO("4.6", arg);
}
