// Tasks 5.2 and 5.3: other threads wake a driver as it goes to sleep, and drivers work side by
// side.
#include "driver_scenarios.h"
#include "io_driver.h"

#include <sys/socket.h>
#include <unistd.h>

enum {
    WAKES_EACH = 2
};

static weft__driver *sleeper;
static atomic_int announced, noticed;

static void announce_and_wake(void)
{
    for (int i = 0; i < WAKES_EACH; i++) {
        int count = ++announced;
        weft__io_driver_wake(sleeper);
        WAIT_UNTIL(PEEK(noticed) >= count); // or the next wake would make up for a lost one
    }
}

static void wait_and_dispatch(void)
{
    while (PEEK(noticed) < 2 * WAKES_EACH) {
        weft__io_driver_wait(sleeper, WEFT_NEVER);
        weft__io_driver_dispatch(sleeper);
        POKE(noticed, announced); // as a worker looks at its queue
    }
}

GRADED_EXPLORED_TEST(no_wake_is_lost, "5.2", 1,
                     "A wake may come before the wait, during it, or during the dispatch. If you "
                     "skip some wakes, what makes sure that the worker looks again?")
{
    weft_scheduler *scheduler = scheduler_here();
    sleeper = scheduler->workers[0].driver;
    EXPLORE_TOGETHER(wait_and_dispatch, announce_and_wake, announce_and_wake);
    weft_scheduler_destroy(scheduler);
}

GRADED_EXPLORED_TEST(timers_work_on_two_epoll_drivers, "5.2", 2,
                     "An earlier timer may come just as the worker sets its alarm, or as the alarm "
                     "goes off. Do two workers share any variable?")
{
    if (test_random_below(4) > 0)
        start_timers_from_anywhere();
    else
        end_last_timer_during_stop();
}

GRADED_EXPLORED_TEST(alarm_reaches_a_distant_timer, "5.2", 1,
                     "A deadline needs all 64 bits. Does it pass through an int?", .schedules = 20)
{
    wait_for_distant_timers();
}

static int shared_socket;

static void register_and_check(weft__io_driver *driver, int fd, int event)
{
    weft__fd_ref ref;
    CHECK_OK(weft__fd_ref_init(&ref, fd));
    weft__lock(&ref.entry->lock);
    CHECK_OK(weft__io_register(driver, &ref, event));
    weft__unlock(&ref.entry->lock);
    struct epoll_event events[4];
    CHECK_EQ(weft__sys_epoll_wait(driver->epoll_fd, events, 4, 0), 1);
    CHECK_EQ(events[0].data.u64, weft__key_of(&ref));
    CHECK_EQ(events[0].events, EPOLLOUT);
}

static void register_with_own_driver(void *fd)
{
    weft_scheduler *scheduler = scheduler_here();
    weft__io_driver *driver = weft__io_driver_of(scheduler->workers[0].driver);
    register_and_check(driver, *(int *)fd, WEFT_WRITE);
    register_and_check(driver, shared_socket, WEFT_WRITE | WEFT_DRAINED);
    register_and_check(driver, shared_socket, WEFT_READ);
    weft_scheduler_destroy(scheduler);
}

GRADED_EXPLORED_TEST(each_worker_registers_for_itself, "5.3", 1,
                     "Each worker has its own epoll set and records, and the entry's lock guards "
                     "only that entry. Is anything in a static variable?",
                     .schedules = 40)
{
    int ends[2];
    CHECK_OK(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends));
    shared_socket = dup(ends[0]);
    int first = explore_start("first", register_with_own_driver, &ends[0]);
    int second = explore_start("second", register_with_own_driver, &ends[1]);
    explore_join(first);
    explore_join(second);
    close(shared_socket);
    close(ends[0]);
    close(ends[1]);
}
