/* Ending waits early, from any thread. <weft/io.h> has the full contracts. None of these grows the
 * table or calls epoll_ctl: an event that nobody waits for does no harm. */
#include "io_driver.h"
#include "todo.h"

/* The callback never runs, and stops keeping its scheduler alive. That worker may be asleep, and
 * only it may change its driver's count of waits. */
int weft_io_delete(int fd, int event)
{
    WEFT_TODO("5.6", fd, event);
}

/* One direction's waiters run, with -ECANCELED. -ENOENT if there are none. */
int weft_io_cancel(int fd, int event)
{
    WEFT_TODO("5.6", fd, event);
}

/* Both directions' waiters. */
int weft_io_cancel_all(int fd)
{
    WEFT_TODO("5.6", fd);
}

/* Begins the next generation, and wakes all waiters with -EBADF. Any number is allowed. */
void weft_io_forget(int fd)
{
    WEFT_TODO("5.7", fd);
}
