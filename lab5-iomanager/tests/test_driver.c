// Task 5.2: the epoll driver. No descriptor of the user's is registered yet, except by hand.
#include <fcntl.h>
#include <poll.h>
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

GRADED_TEST(driver_has_three_close_on_exec_descriptors, "5.2", 1,
            "Each of the three calls takes a flag for it. Closing must close all three, with "
            "weft__sys_close. Any of them may have the number 0.")
{
    close(STDIN_FILENO);
    weft__io_driver *driver = set_up(scheduler_here(), raise_flag);
    CHECK_EQ(fcntl(driver->epoll_fd, F_GETFD), FD_CLOEXEC);
    CHECK_EQ(fcntl(driver->wake_fd, F_GETFD), FD_CLOEXEC);
    CHECK_EQ(fcntl(driver->alarm_fd, F_GETFD), FD_CLOEXEC);
    weft__io_driver_wake(base);
    wait_and_dispatch(WEFT_NEVER);
    unsigned long closes = count_syscalls(SYS_close);
    tear_down();
    CHECK_ERRNO(fcntl(STDIN_FILENO, F_GETFD), EBADF);
    CHECK_GE(count_syscalls(SYS_close), closes + 3);
}

static void spy_on_close(long number, const long *arguments)
{
    int fd = (int)arguments[0];
    if (number == SYS_close && fd >= 0 && fcntl(fd, F_GETFD) < 0)
        FAIL("descriptor %d is closed twice; another thread could have had the number by now", fd);
}

GRADED_TEST(failed_open_closes_just_what_it_opened, "5.2", 2,
            "Any of five system calls can fail. The struct starts zeroed, and 0 is a descriptor.")
{
    int file = open_plain_file();
    CHECK_EQ(dup2(file, STDIN_FILENO), STDIN_FILENO);
    syscall_spy = spy_on_close;
    const long calls[] = {SYS_epoll_create1, SYS_eventfd2, SYS_timerfd_create, SYS_epoll_ctl,
                          SYS_epoll_ctl};
    for (size_t i = 0; i < WEFT__LENGTH(calls); i++) {
        test_note("failing calls[%zu]", i);
        weft__io_driver driver = {0};
        int error = i < 3 ? ENFILE : ENOSPC;
        fault_syscall(calls[i], i == 4 ? 2 : 1, error);
        CHECK_EQ(weft__io_driver_open(&driver), -error);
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
        unsigned long writes = count_syscalls(SYS_write);
        weft__io_driver_wake(base);
        if (round == 0 && count_syscalls(SYS_write) == writes)
            FAIL("wake did not use weft__sys_write; libc's write will be a hook in lab 6");
        wait_and_dispatch(WEFT_NEVER);
        wait_and_dispatch(0);
        wait_and_dispatch(weft_now() - 1);
    }
    test_note("the deadline is negative, which weft__to_timespec turns into time 0");
    wait_and_dispatch(-1);
    test_note("a wake comes between a wait and its dispatch");
    wait_and_dispatch(0);
    weft__io_driver_wait(base, 0);
    weft__io_driver_wake(base);
    weft__io_driver_dispatch(base);
    wait_and_dispatch(WEFT_NEVER);
    tear_down();
}

GRADED_TEST(idle_worker_sleeps_after_a_wake_and_an_alarm, "5.2", 2,
            "Nobody reads the eventfd or the timerfd, so they stay readable. Level or edge?")
{
    set_up(scheduler_apart(1), raise_flag);
    sleeping_worker(scheduler, 0);
    CHECK_OK(weft_timer_start(timer, WEFT_MILLISECOND));
    WAIT_UNTIL(fired);
    check_does_not_poll(sleeping_worker(scheduler, 0));
    tear_down();
}

static void wait_until(weft_time deadline)
{
    while (weft_now() < deadline)
        wait_and_dispatch(deadline);
}

GRADED_TEST(alarm_follows_the_next_timer, "5.2", 2,
            "Set the timerfd for an earlier deadline, and again once it has gone off.")
{
    set_up(scheduler_apart(1), raise_flag);
    CHECK_OK(weft_timer_start(timer, HOUR));
    sleeping_worker(scheduler, 0);
    for (int round = 0; round < 3; round++) {
        fired = false;
        CHECK_OK(weft_timer_start(timer, 3 * WEFT_MILLISECOND));
        WAIT_UNTIL(fired);
    }
    tear_down();

    test_note("the alarm goes off while the worker is awake, and is reported after a wake");
    set_up(scheduler_here(), raise_flag);
    weft__io_driver_wake(base);
    wait_and_dispatch(weft_after(2 * WEFT_MILLISECOND));
    weft__io_driver_wake(base);
    test_sleep_ns(4 * WEFT_MILLISECOND);
    wait_and_dispatch(0);
    wait_until(weft_after(2 * WEFT_MILLISECOND));
    tear_down();
}

// What the driver has asked of the kernel by the time it would sleep. It is then woken instead.
static struct {
    bool alarm_is_relative;
    weft_time alarm;
    int timeout, capacity;
} asked;

static void spy_on_sleep(long number, const long *arguments)
{
    if (number == SYS_timerfd_settime) {
        const struct itimerspec *when = (const struct itimerspec *)arguments[2];
        if (when->it_interval.tv_sec || when->it_interval.tv_nsec)
            FAIL("the timerfd has an interval, so an idle worker wakes for nothing");
        asked.alarm = weft__from_seconds(when->it_value.tv_sec, when->it_value.tv_nsec);
        asked.alarm_is_relative = !(arguments[1] & TFD_TIMER_ABSTIME);
    } else if (number == SYS_epoll_pwait && (int)arguments[3] != 0) {
        syscall_spy = NULL;
        asked.capacity = (int)arguments[2];
        asked.timeout = (int)arguments[3];
        weft__io_driver_wake(base);
    }
}

// 0 hours stand for none.
static void check_sleep(int deadline_hours, int timer_hours)
{
    test_note("the deadline is in %d hours and the timer in %d (0: none)", deadline_hours,
              timer_hours);
    weft_scheduler *neighbour = scheduler_here();
    weft__driver *other = neighbour->workers[0].driver;
    set_up(scheduler_here(), raise_flag);
    if (timer_hours)
        CHECK_OK(weft_timer_start(timer, timer_hours * HOUR));
    weft_time deadline = deadline_hours ? weft_after(deadline_hours * HOUR) | 1 : WEFT_NEVER;
    weft_time earlier = weft__time_min(deadline, weft_timers_next(weft__timers_of(base)));
    if (deadline_hours > 1) { // another worker's alarm, however early, is no help to this one
        weft__io_driver_wake(other);
        weft__io_driver_wait(other, weft_after(HOUR / 2));
        weft__io_driver_dispatch(other);
    }
    memset(&asked, 0, sizeof asked);
    for (syscall_spy = spy_on_sleep; syscall_spy;)
        wait_and_dispatch(deadline);
    CHECK_LE(asked.capacity, WEFT__EVENT_BATCH);
    if (asked.timeout > 0 && asked.timeout < HOUR / 2 / WEFT_MILLISECOND)
        FAIL("epoll_wait has a timeout of %d ms, so an idle worker wakes for nothing",
             asked.timeout);
    if (earlier == WEFT_NEVER)
        CHECK(asked.alarm == 0 || asked.alarm > weft_after(HOUR));
    else if (!asked.alarm_is_relative)
        CHECK_EQ(asked.alarm, earlier);
    tear_down();
    weft_scheduler_destroy(neighbour);
}

GRADED_TEST(sleep_ends_at_the_earlier_of_deadline_and_timer, "5.2", 2,
            "Set the timerfd to that very nanosecond, and give epoll_wait no timeout of its own.")
{
    check_sleep(0, 0);
    check_sleep(1, 0);
    check_sleep(1, 2);
    check_sleep(2, 1);
}

GRADED_TEST(short_wait_does_not_spin, "5.2", 1,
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
static size_t events_passed;

// Those of descriptor 0 in its first generation, and of descriptor 7 in its last.
static const uint64_t user_keys[] = {0, (uint64_t)UINT32_MAX << 32 | 7};

void __real_weft__io_event(weft__io_driver *driver, const struct epoll_event *event);
void __wrap_weft__io_event(weft__io_driver *driver, const struct epoll_event *event)
{
    if (!intercepting) {
        __real_weft__io_event(driver, event);
        return;
    }
    CHECK(event->data.u64 == user_keys[0] || event->data.u64 == user_keys[1]);
    CHECK(!fired); // timers come second
    events_passed++;
}

static void make_event(const weft__io_driver *driver, int fd, uint64_t key)
{
    CHECK_OK(weft__sys_epoll_ctl(driver->epoll_fd, EPOLL_CTL_ADD, fd, EPOLLOUT | EPOLLET, key));
}

static void check_dispatch(bool alarm_rings, weft_time deadline)
{
    test_note("a wake comes first, and %s alarm between two events", alarm_rings ? "an" : "no");
    weft__io_driver *driver = set_up(scheduler_here(), raise_flag);
    intercepting = timer->only_wakes = true;
    fired = false;
    events_passed = 0;
    open_pair();
    weft__io_driver_wake(base);
    wait_and_dispatch(weft_after(HOUR));

    weft__io_driver_wake(base);
    make_event(driver, ours, user_keys[0]);
    if (alarm_rings) {
        struct itimerspec at_once = {.it_value.tv_nsec = 1};
        CHECK_OK(timerfd_settime(driver->alarm_fd, 0, &at_once, NULL));
        CHECK_EQ(poll(&(struct pollfd){.fd = driver->alarm_fd, .events = POLLIN}, 1, -1), 1);
    }
    make_event(driver, theirs, user_keys[1]);
    CHECK_OK(weft_timer_start(timer, 0));
    weft__io_driver_wait(base, deadline);
    CHECK_EQ(events_passed, 0);
    weft__io_driver_dispatch(base);
    CHECK_EQ(events_passed, 2);
    CHECK(fired);

    test_note("a dispatch without a wait before it");
    fired = false;
    CHECK_OK(weft_timer_start(timer, 0));
    weft__io_driver_dispatch(base);
    CHECK_EQ(events_passed, 2);
    CHECK(fired);
    close_pair();
    tear_down();
}

static void check_a_crowd(void)
{
    test_note("there are more events than one wait takes");
    enum {
        FIRST = 100,
        CROWD = WEFT__EVENT_BATCH + 10
    };
    weft__io_driver *driver = set_up(scheduler_here(), raise_flag);
    fired = false;
    events_passed = 0;
    open_pair();
    for (int fd = FIRST; fd < FIRST + CROWD; fd++) {
        CHECK_EQ(dup2(ours, fd), fd);
        make_event(driver, fd, user_keys[0]);
        close(fd); // `ours` keeps it in the set
    }
    for (int waits = 0; waits < CROWD && events_passed < CROWD; waits++)
        wait_and_dispatch(0);
    CHECK_EQ(events_passed, CROWD);
    close_pair();
    tear_down();
}

GRADED_TEST(dispatch_passes_each_event_once_before_the_timers, "5.2", 2,
            "Skip the driver's own two keys, and only those. Timers can be due without an alarm, "
            "and a dispatch may come without a wait before it.")
{
    check_dispatch(false, 0);
    check_dispatch(true, 0);
    check_dispatch(false, WEFT_NEVER);
    check_a_crowd();
}

static void fail_and_wait(void *call)
{
    set_up(scheduler_here(), raise_flag);
    fault_syscall(*(long *)call, FAULT_EVERY, EINVAL);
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
