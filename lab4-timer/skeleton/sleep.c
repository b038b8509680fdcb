/* Waiting with a deadline. <weft/sleep.h> has each call's full contract. */
#include <errno.h>

#include "timer_driver.h"
#include "todo.h"

/* A task sets a timer marked `only_wakes`, whose argument must not point into the task's stack. A
 * thread uses its semaphore's timed wait. A timeout or a failure is a wake like any other, and may
 * lose the race. */
int weft_park_until(const char *reason, weft_time deadline)
{
    WEFT_TODO("4.7", reason, deadline);
}

/* Returns 0 when the time has come. */
int weft_sleep_until(weft_time deadline)
{
    WEFT_TODO("4.7", deadline);
}

int weft_sleep(weft_time duration)
{
    return weft_sleep_until(weft_after(duration));
}
