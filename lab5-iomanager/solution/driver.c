/* Waiting in epoll. lab3-scheduler/given/driver.h says what a driver must do, and given/io_driver.h
 * has the struct. Make system calls through lab1-thread/given/sys.h, never through libc. */
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "io_driver.h"
#include "todo.h"

// BEGIN TASK 5.2
/* `fd` is a new descriptor, or the error of making it. Edge-triggered, each write or expiry is one
 * event, so neither of the driver's own descriptors ever needs reading. */
static int watch_own(const weft__io_driver *driver, int fd, uint64_t key)
{
    if (fd < 0)
        return fd;
    return weft__sys_epoll_ctl(driver->epoll_fd, EPOLL_CTL_ADD, fd, EPOLLIN | EPOLLET, key);
}

static void give_up(const char *what, int fd, int error)
{
    weft__panic("%s: %s (has the program closed descriptor %d, which is Weft's?)", what,
                strerror(-error), fd);
}

/* Returns the timeout for epoll_wait, which counts only in whole milliseconds. An alarm that is set
 * too early is left alone: one needless wake-up costs less than setting it for every wait. */
static int set_alarm(weft__io_driver *driver, weft_time deadline)
{
    if (deadline <= 0)
        return 0;
    if (deadline < driver->alarm) {
        struct itimerspec when = {.it_value = weft__to_timespec(deadline)};
        long error = WEFT__SYSCALL(SYS_timerfd_settime, driver->alarm_fd, TFD_TIMER_ABSTIME, &when);
        if (error)
            give_up("timerfd", driver->alarm_fd, (int)error);
        driver->alarm = deadline;
    }
    return -1;
}
// END TASK

/* Makes the driver's three descriptors, all close-on-exec. On failure it leaves none open. */
int weft__io_driver_open(weft__io_driver *driver)
{
    // BEGIN TASK 5.2
    driver->epoll_fd = (int)WEFT__SYSCALL(SYS_epoll_create1, EPOLL_CLOEXEC);
    if (driver->epoll_fd < 0)
        return driver->epoll_fd;
    driver->wake_fd = (int)WEFT__SYSCALL(SYS_eventfd2, 0, EFD_CLOEXEC | EFD_NONBLOCK);
    driver->alarm_fd = (int)WEFT__SYSCALL(SYS_timerfd_create, CLOCK_MONOTONIC, TFD_CLOEXEC);
    int error = watch_own(driver, driver->wake_fd, WEFT__WAKE_KEY);
    if (!error)
        error = watch_own(driver, driver->alarm_fd, WEFT__ALARM_KEY);
    if (error)
        weft__io_driver_close(driver);
    return error;
    // END TASK
}

/* Closes them. */
void weft__io_driver_close(weft__io_driver *driver)
{
    // BEGIN TASK 5.2
    const int fds[] = {driver->alarm_fd, driver->wake_fd, driver->epoll_fd};
    for (size_t i = 0; i < WEFT__LENGTH(fds); i++) {
        if (fds[i] >= 0)
            weft__sys_close(fds[i]);
    }
    // END TASK
}

/* Waits until `deadline` or the next timer, to the nanosecond, and leaves the events in `ready`. A
 * signal may end the wait early. Any other failure is a weft__panic that names "epoll" or
 * "timerfd". */
void weft__io_driver_wait(weft__driver *base, weft_time deadline)
{
    // BEGIN TASK 5.2
    weft__io_driver *driver = weft__io_driver_of(base);
    int timeout =
        set_alarm(driver, weft__time_min(deadline, weft_timers_next(driver->timer.timers)));
    int count = weft__sys_epoll_wait(driver->epoll_fd, driver->ready, WEFT__EVENT_BATCH, timeout);
    if (count < 0 && count != -EINTR)
        give_up("epoll_wait", driver->epoll_fd, count);
    driver->ready_count = count < 0 ? 0 : count;
    // END TASK
}

/* Passes each user descriptor's event in `ready` to weft__io_event, once, and then dispatches the
 * timers. In that order, data that came in time beats its own timeout. */
void weft__io_driver_dispatch(weft__driver *base)
{
    // BEGIN TASK 5.2
    weft__io_driver *driver = weft__io_driver_of(base);
    for (int i = 0; i < driver->ready_count; i++) {
        uint64_t key = driver->ready[i].data.u64;
        if (key == WEFT__ALARM_KEY)
            driver->alarm = WEFT_NEVER;
        else if (key != WEFT__WAKE_KEY)
            weft__io_event(driver, &driver->ready[i]);
    }
    driver->ready_count = 0;
    weft_timer_driver.dispatch(base);
    // END TASK
}

/* For any thread. Ends the current wait, or else the next one. */
void weft__io_driver_wake(weft__driver *base)
{
    // BEGIN TASK 5.2
    uint64_t one = 1;
    weft__sys_write(weft__io_driver_of(base)->wake_fd, &one, sizeof one);
    // END TASK
}
