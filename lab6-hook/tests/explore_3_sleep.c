/* Task 6.3: sleeps on two workers at once. */
#include "explore_support.h"

static struct sleep {
    enum {
        NANOSLEEP,
        USLEEP,
        SLEEP
    } way;
    weft_time length;
    bool is_to_be_cancelled;
    weft__waiter *waiter;
} sleeps[2];

static void pick_a_sleep(struct sleep *own, int way)
{
    own->way = way;
    own->is_to_be_cancelled = test_random_below(3) == 0;
    own->length = own->is_to_be_cancelled || by_chance() ? pick_a_long_time() : A_MOMENT;
    if (way == USLEEP)
        own->length = weft__time_min(own->length, UINT_MAX * WEFT_MICROSECOND);
    if (way == SLEEP)
        own->length = weft__time_min(own->length / WEFT_SECOND, UINT_MAX) * WEFT_SECOND;
}

static void sleep_and_check(int worker)
{
    struct sleep *own = &sleeps[worker];
    struct timespec duration = weft__to_timespec(own->length), remaining = {0};
    own->waiter = weft__waiter_self();
    weft_time start = weft_now();
    errno = EDOM + worker;
    long result = own->way == NANOSLEEP ? nanosleep(&duration, &remaining)
                  : own->way == USLEEP  ? usleep((useconds_t)(own->length / WEFT_MICROSECOND))
                                        : (long)sleep((unsigned)duration.tv_sec);
    if (!own->is_to_be_cancelled) {
        CHECK_OK(result);
        CHECK_EQ(errno, EDOM + worker);
        check_lasted(start, own->length);
        return;
    }
    if (own->way != SLEEP)
        CHECK_ERRNO(result, ECANCELED);
    if (own->way != USLEEP) {
        long seconds_left = own->way == SLEEP ? result : remaining.tv_sec;
        CHECK_LE(seconds_left, duration.tv_sec);
        CHECK_GE(seconds_left, duration.tv_sec - 1 - (weft_now() - start) / WEFT_SECOND);
    }
}

/* It runs when this worker's sleeper has parked. */
static void cancel_the_sleep(int worker)
{
    weft__waiter *waiter = sleeps[worker].waiter;
    if (sleeps[worker].is_to_be_cancelled)
        CHECK_OK(weft_wake((weft_token){waiter, waiter->ticket}, -ECANCELED));
}

GRADED_EXPLORED_TEST(
    sleeps_on_two_workers_keep_their_own_time, "6.3", 1,
    "Each sleep has its own deadline, errno and time left, so none of them can be static. Some "
    "last for 2^32 seconds: does every step have 64 bits?",
    .schedules = 300)
{
    int way = (int)test_random_below(3);
    pick_a_sleep(&sleeps[0], way);
    pick_a_sleep(&sleeps[1], way);
    const role *both = ROLES(sleep_and_check, cancel_the_sleep);
    run_on_two_workers(both, both);
}
