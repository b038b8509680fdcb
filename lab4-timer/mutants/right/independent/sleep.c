/* Waiting with a deadline. <weft/sleep.h> has each call's full contract. */
#include <errno.h>

#include "timer_driver.h"

static void time_out(void *arg)
{
    weft__waiter *waiter = arg;
    weft_wake((weft_token){waiter, waiter->ticket}, -ETIMEDOUT);
}

/* A task sets a timer marked `only_wakes`, whose argument must not point into the task's stack. A
 * thread uses its semaphore's timed wait. A timeout or a failure is a wake like any other, and may
 * lose the race. */
int weft_park_until(const char *reason, weft_time deadline)
{
    weft__waiter *self = weft__waiter_self();
    if (!self->prepared || deadline == WEFT_NEVER)
        return weft_park(reason);
    weft_token token = {self, self->ticket};
    if (!self->worker) {
        if (weft_sem_wait_until(weft__waiter_sem(self), deadline) == 0)
            weft_sem_post(weft__waiter_sem(self));
        else
            weft_wake(token, -ETIMEDOUT);
        return weft_park(reason);
    }
    weft_timers *timers = weft_timers_current();
    weft_timer *timer = NULL;
    int error = timers ? weft_timer_create(&timer, timers, time_out, self, NULL) : -ENOTSUP;
    if (!error) {
        timer->only_wakes = true;
        error = weft__timer_start_at(timer, deadline < 0 ? 0 : deadline);
    }
    if (error)
        weft_wake(token, error);
    int result = weft_park(reason);
    weft_timer_destroy(timer);
    return result;
}

/* Returns 0 when the time has come. */
int weft_sleep_until(weft_time deadline)
{
    weft_park_prepare();
    int result = weft_park_until("sleeping", deadline);
    return result == -ETIMEDOUT ? 0 : result;
}

int weft_sleep(weft_time duration)
{
    return weft_sleep_until(weft_after(duration));
}
