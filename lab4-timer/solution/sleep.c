/* Waiting with a deadline. <weft/sleep.h> has each call's full contract. */
#include <errno.h>

#include "timer_driver.h"
#include "todo.h"

// BEGIN TASK 4.7
/* Only for the waiter's own thread, which knows that the open wait is the one it means. */
static void end_wait(weft__waiter *waiter, int result)
{
    weft_wake((weft_token){waiter, waiter->ticket}, result);
}

static void time_out(void *waiter)
{
    end_wait(waiter, -ETIMEDOUT);
}

static int start_alarm(weft_timer **alarm, weft__waiter *waiter, weft_time deadline)
{
    weft_timers *timers = weft_timers_current();
    int error = timers ? weft_timer_create(alarm, timers, time_out, waiter, NULL) : -ENOTSUP;
    if (error)
        return error;
    (*alarm)->only_wakes = true;
    return weft__timer_start_at(*alarm, deadline > 0 ? deadline : 0);
}
// END TASK

/* A task sets a timer marked `only_wakes`, whose argument must not point into the task's stack. A
 * thread uses its semaphore's timed wait. A timeout or a failure is a wake like any other, and may
 * lose the race. */
int weft_park_until(const char *reason, weft_time deadline)
{
    // BEGIN TASK 4.7
    weft__waiter *self = weft__waiter_self();
    if (deadline == WEFT_NEVER || !self->prepared)
        return weft_park(reason);
    weft_timer *alarm = NULL;
    if (self->worker) {
        int error = start_alarm(&alarm, self, deadline);
        if (error)
            end_wait(self, error);
    } else if (weft_sem_wait_until(weft__waiter_sem(self), deadline) == 0) {
        weft_sem_post(weft__waiter_sem(self)); /* weft_park takes it again */
    } else {
        time_out(self);
    }
    int result = weft_park(reason);
    weft_timer_destroy(alarm);
    return result;
    // END TASK
}

/* Returns 0 when the time has come. */
int weft_sleep_until(weft_time deadline)
{
    // BEGIN TASK 4.7
    weft_park_prepare();
    int result = weft_park_until("sleep", deadline);
    return result == -ETIMEDOUT ? 0 : result;
    // END TASK
}

int weft_sleep(weft_time duration)
{
    return weft_sleep_until(weft_after(duration));
}
