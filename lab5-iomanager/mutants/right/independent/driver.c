/* Waiting in epoll. lab3-scheduler/given/driver.h says what a driver must do, and given/io_driver.h
 * has the struct. Make system calls through lab1-thread/given/sys.h, never through libc. */
#include <sys/eventfd.h>
#include <sys/timerfd.h>

#include "io_driver.h"

/* Makes the driver's three descriptors, all close-on-exec. On failure it leaves none open. */
int weft__io_driver_open(weft__io_driver *driver)
{
    driver->wake_fd = driver->alarm_fd = -1;
    int result = driver->epoll_fd = (int)WEFT__SYSCALL(SYS_epoll_create1, EPOLL_CLOEXEC);
    if (result >= 0)
        result = driver->alarm_fd =
            (int)WEFT__SYSCALL(SYS_timerfd_create, CLOCK_MONOTONIC, TFD_CLOEXEC);
    if (result >= 0)
        result = weft__sys_epoll_ctl(driver->epoll_fd, EPOLL_CTL_ADD, driver->alarm_fd,
                                     EPOLLIN | EPOLLET, WEFT__ALARM_KEY);
    if (result >= 0)
        result = driver->wake_fd = (int)WEFT__SYSCALL(SYS_eventfd2, 0, EFD_CLOEXEC);
    if (result >= 0)
        result = weft__sys_epoll_ctl(driver->epoll_fd, EPOLL_CTL_ADD, driver->wake_fd,
                                     EPOLLIN | EPOLLET, WEFT__WAKE_KEY);
    if (result < 0)
        weft__io_driver_close(driver);
    return result;
}

/* Closes them. */
void weft__io_driver_close(weft__io_driver *driver)
{
    int fds[] = {driver->wake_fd, driver->alarm_fd, driver->epoll_fd};
    for (size_t i = 0; i < WEFT__LENGTH(fds); i++) {
        if (fds[i] >= 0)
            weft__sys_close(fds[i]);
    }
}

/* Waits until `deadline` or the next timer, to the nanosecond, and leaves the events in `ready`. A
 * signal may end the wait early. Any other failure is a weft__panic that names "epoll" or
 * "timerfd". */
void weft__io_driver_wait(weft__driver *base, weft_time deadline)
{
    weft__io_driver *driver = weft__io_driver_of(base);
    deadline = weft__time_min(deadline, weft_timers_next(weft__timers_of(base)));
    bool sleeps = deadline > weft_now();
    if (sleeps && deadline != driver->alarm) {
        struct itimerspec when = {.it_value =
                                      weft__to_timespec(deadline == WEFT_NEVER ? 0 : deadline)};
        long error =
            WEFT__SYSCALL(SYS_timerfd_settime, driver->alarm_fd, TFD_TIMER_ABSTIME, &when, NULL);
        if (error)
            weft__panic("cannot set the timerfd: %s", strerror((int)-error));
        driver->alarm = deadline;
    }
    int count =
        weft__sys_epoll_wait(driver->epoll_fd, driver->ready, WEFT__EVENT_BATCH, sleeps ? -1 : 0);
    if (count < 0 && count != -EINTR)
        weft__panic("cannot wait in epoll: %s", strerror(-count));
    driver->ready_count = count < 0 ? 0 : count;
}

/* Passes each user descriptor's event in `ready` to weft__io_event, once, and then dispatches the
 * timers. In that order, data that came in time beats its own timeout. */
void weft__io_driver_dispatch(weft__driver *base)
{
    weft__io_driver *driver = weft__io_driver_of(base);
    for (int i = 0; i < driver->ready_count; i++) {
        uint64_t key = driver->ready[i].data.u64;
        if (key != WEFT__WAKE_KEY && key != WEFT__ALARM_KEY)
            weft__io_event(driver, &driver->ready[i]);
    }
    driver->ready_count = 0;
    weft_timer_driver.dispatch(base);
}

/* For any thread. Ends the current wait, or else the next one. */
void weft__io_driver_wake(weft__driver *base)
{
    uint64_t one = 1;
    weft__sys_write(weft__io_driver_of(base)->wake_fd, &one, sizeof one);
}
