/* Waiting in epoll. lab3-scheduler/given/driver.h says what a driver must do, and given/io_driver.h
 * has the struct. Make system calls through lab1-thread/given/sys.h, never through libc. */
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "io_driver.h"
#include "todo.h"

/* Makes the driver's three descriptors, all close-on-exec. On failure it leaves none open. */
int weft__io_driver_open(weft__io_driver *driver)
{
    WEFT_TODO("5.2", driver);
}

/* Closes them. */
void weft__io_driver_close(weft__io_driver *driver)
{
    WEFT_TODO("5.2", driver);
}

/* Waits until `deadline` or the next timer, to the nanosecond, and leaves the events in `ready`. A
 * signal may end the wait early. Any other failure is a weft__panic that names "epoll" or
 * "timerfd". */
void weft__io_driver_wait(weft__driver *base, weft_time deadline)
{
    WEFT_TODO("5.2", base, deadline);
}

/* Passes each user descriptor's event in `ready` to weft__io_event, once, and then dispatches the
 * timers. In that order, data that came in time beats its own timeout. */
void weft__io_driver_dispatch(weft__driver *base)
{
    WEFT_TODO("5.2", base);
}

/* For any thread. Ends the current wait, or else the next one. */
void weft__io_driver_wake(weft__driver *base)
{
    WEFT_TODO("5.2", base);
}
