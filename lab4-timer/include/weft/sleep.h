/* Waiting with a deadline. In a task these let other tasks run; anywhere else they block the
 * thread. In a task they can also fail with -ENOMEM, and with -ENOTSUP if the driver has no timers.
 */
#ifndef WEFT_SLEEP_H
#define WEFT_SLEEP_H

#include <weft/clock.h>
#include <weft/park.h>

WEFT_BEGIN_DECLS

/* weft_park, with a timer as one more waker: it gives -ETIMEDOUT, and never before `deadline`. A
 * wake that came first wins, whatever the deadline. WEFT_NEVER needs no timer. However this
 * returns, the wait is closed and the timer is gone. */
int weft_park_until(const char *reason, weft_time deadline);

/* Return 0, never early. Tasks that sleep on one worker wake in the order of their deadlines. A
 * time that has passed is no exception, and still lets other tasks run. */
int weft_sleep_until(weft_time deadline);
int weft_sleep(weft_time duration);

WEFT_END_DECLS

#endif
