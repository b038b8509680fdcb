// Your own tests. Run one with `make grade LAB=4 TEST=my_timer_waits_for_the_clock`.
#include <weft/timer.h>

#include "harness.h"

static weft_time my_clock(void *time)
{
    return *(weft_time *)time;
}

static void my_callback(void *calls)
{
    ++*(int *)calls;
}

TEST(my_timer_waits_for_the_clock)
{
    weft_time time = 0;
    int calls = 0;
    weft_timers *timers;
    weft_timer *timer, *due;
    CHECK_OK(weft_timers_create(&timers, &(weft_timers_options){.now = my_clock, .arg = &time}));
    CHECK_OK(weft_timer_create(&timer, timers, my_callback, &calls, NULL));
    CHECK_OK(weft_timer_start(timer, WEFT_SECOND));
    CHECK_EQ(weft_timers_collect(timers, &due, 1), 0);

    time = WEFT_SECOND;
    CHECK_EQ(weft_timers_collect(timers, &due, 1), 1);
    weft_timer_fire(due);
    CHECK_EQ(calls, 1);

    weft_timer_destroy(timer);
    weft_timers_destroy(timers);
}
