// Task 5.2: the epoll driver. No descriptor of the user's is registered yet, except by hand.
#include <fcntl.h>
#include <signal.h>
#include <sys/timerfd.h>

#include "io_support.h"

static weft_scheduler *scheduler;
static weft__driver *base;
static weft_timer *timer;
static atomic_bool fired;

static weft__io_driver *set_up(weft_scheduler *new, weft_fn on_timer)
{
    scheduler = new;
    base = scheduler->workers[0].driver;
    CHECK_OK(weft_timer_create(&timer, weft__timers_of(base), on_timer, &fired, NULL));
    return weft__io_driver_of(base);
}

static void tear_down(void)
{
    weft_timer_destroy(timer);
    weft_scheduler_destroy(scheduler);
}

static void wait_and_dispatch(weft_time deadline)
{
    weft__io_driver_wait(base, deadline);
    weft__io_driver_dispatch(base);
}

GRADED_TEST(driver_has_three_close_on_exec_descriptors, "5.2", 2,
            "Each of the three calls takes a flag for it. Closing must close all three.")
{
    weft__io_driver *driver = set_up(scheduler_here(), raise_flag);
    CHECK_EQ(fcntl(driver->epoll_fd, F_GETFD), FD_CLOEXEC);
    CHECK_EQ(fcntl(driver->wake_fd, F_GETFD), FD_CLOEXEC);
    CHECK_EQ(fcntl(driver->alarm_fd, F_GETFD), FD_CLOEXEC);
    tear_down();
}

GRADED_TEST(failed_open_closes_just_what_it_opened, "5.2", 3,
            "Any of five system calls can fail. The struct starts zeroed, and 0 is a descriptor.")
{
    int file = open_plain_file();
    CHECK_EQ(dup2(file, STDIN_FILENO), STDIN_FILENO);
    const long calls[] = {SYS_epoll_create1, SYS_eventfd2, SYS_timerfd_create, SYS_epoll_ctl,
                          SYS_epoll_ctl};
    for (size_t i = 0; i < WEFT__LENGTH(calls); i++) {
        test_note("failing calls[%zu]", i);
        weft__io_driver driver = {0};
        fault_syscall(calls[i], i == 4 ? 2 : 1, ENOMEM);
        CHECK_EQ(weft__io_driver_open(&driver), -ENOMEM);
        fault_clear();
        CHECK_NE(fcntl(STDIN_FILENO, F_GETFD), -1);
    }
    close(file);
}

GRADED_TEST(wake_ends_the_next_wait_and_zero_only_looks, "5.2", 2,
            "A wake that comes early is kept. Setting a timerfd to time 0 switches it off.")
{
    set_up(scheduler_here(), raise_flag);
    for (int round = 0; round < 3; round++) {
        weft__io_driver_wake(base);
        wait_and_dispatch(WEFT_NEVER);
        wait_and_dispatch(0);
        wait_and_dispatch(weft_now() - 1);
    }
    tear_down();
}

GRADED_TEST(idle_worker_sleeps_after_a_wake_and_an_alarm, "5.2", 3,
            "Nobody reads the eventfd or the timerfd, so they stay readable. Level or edge?")
{
    set_up(scheduler_apart(1), raise_flag);
    sleeping_worker(scheduler, 0);
    CHECK_OK(weft_timer_start(timer, WEFT_MILLISECOND));
    WAIT_UNTIL(fired);
    check_does_not_poll(sleeping_worker(scheduler, 0));
    tear_down();
}

GRADED_TEST(alarm_follows_the_next_timer, "5.2", 3,
            "Set the timerfd for an earlier deadline, and again once it has gone off.")
{
    weft__io_driver *driver = set_up(scheduler_apart(1), raise_flag);
    CHECK_OK(weft_timer_start(timer, HOUR));
    sleeping_worker(scheduler, 0);
    struct itimerspec alarm;
    CHECK_OK(timerfd_gettime(driver->alarm_fd, &alarm));
    CHECK(alarm.it_value.tv_sec > 0 || alarm.it_value.tv_nsec > 0);
    for (int round = 0; round < 3; round++) {
        fired = false;
        CHECK_OK(weft_timer_start(timer, 3 * WEFT_MILLISECOND));
        WAIT_UNTIL(fired);
    }
    tear_down();
}

GRADED_TEST(short_wait_does_not_spin, "5.2", 2,
            "A timeout of 0.9 ms, rounded down, is 0. Leave the timing to the timerfd.")
{
    set_up(scheduler_here(), raise_flag);
    int waits = 0;
    for (int round = 0; round < 10; round++) {
        for (weft_time deadline = weft_after(900000); weft_now() < deadline; waits++)
            wait_and_dispatch(deadline);
    }
    CHECK_LE(waits, 30);
    tear_down();
}

// Takes the place of the given weft__io_event, which leads to task 5.4.
static bool intercepting;
static int events_passed;

void __real_weft__io_event(weft__io_driver *driver, const struct epoll_event *event);
void __wrap_weft__io_event(weft__io_driver *driver, const struct epoll_event *event)
{
    if (!intercepting) {
        __real_weft__io_event(driver, event);
        return;
    }
    CHECK_EQ(event->data.u64, 42);
    CHECK(!fired); // timers come second
    events_passed++;
}

GRADED_TEST(dispatch_passes_each_event_once_before_the_timers, "5.2", 3,
            "Skip the driver's own two keys. A dispatch may come without a wait before it.")
{
    weft__io_driver *driver = set_up(scheduler_here(), raise_flag);
    intercepting = timer->only_wakes = true;
    open_pair();
    CHECK_OK(weft__sys_epoll_ctl(driver->epoll_fd, EPOLL_CTL_ADD, ours, EPOLLOUT | EPOLLET, 42));
    CHECK_OK(weft__sys_epoll_ctl(driver->epoll_fd, EPOLL_CTL_ADD, theirs, EPOLLOUT | EPOLLET, 42));
    CHECK_OK(weft_timer_start(timer, 0));
    weft__io_driver_wake(base);
    wait_and_dispatch(0);
    CHECK_EQ(events_passed, 2);
    CHECK(fired);
    weft__io_driver_dispatch(base);
    CHECK_EQ(events_passed, 2);
    close_pair();
    tear_down();
}

static void fail_and_wait(void *call)
{
    set_up(scheduler_here(), raise_flag);
    fault_syscall(*(long *)call, FAULT_EVERY, EBADF);
    wait_and_dispatch(weft_after(HOUR));
}

static void check_panics(long call, const char *word)
{
    struct child_result child;
    run_in_child(&child, fail_and_wait, &call);
    CHECK_EQ(child.signal, SIGABRT);
    CHECK_CONTAINS(child.output, word);
}

GRADED_TEST(only_a_signal_may_fail_a_wait, "5.2", 2,
            "-EINTR is a wait with no events. Ignoring any other error would spin or hang.")
{
    check_panics(SYS_epoll_pwait, "epoll");
    check_panics(SYS_timerfd_settime, "timerfd");
    set_up(scheduler_here(), raise_flag);
    fault_syscall(SYS_epoll_pwait, 1, EINTR);
    wait_and_dispatch(0);
    CHECK_EQ(fault_clear(), 1);
    tear_down();
}
