/* libuv, with its timers in one array. */
#include <uv.h>

#include "../bench.h"

static void never_called(uv_timer_t *timer)
{
    MUST(!timer);
}

static double timers(long size, unsigned unused)
{
    (void)unused;
    uv_timer_t *all = calloc((size_t)size, sizeof *all);
    MUST(all && size > 0);
    for (long i = 0; i < size; i++) {
        uv_timer_init(uv_default_loop(), &all[i]);
        uv_timer_start(&all[i], never_called, (uint64_t)random_timeout_ms(), 0);
    }
    int64_t start = now_ns();
    for (long i = 0; i < TIMER_CHANGES; i++) {
        uv_timer_t *timer = &all[next_random() % size];
        uv_timer_stop(timer);
        uv_timer_start(timer, never_called, (uint64_t)random_timeout_ms(), 0);
    }
    return ns_each(start, TIMER_CHANGES);
}

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {{"timers", timers}, {0}};
    return run_case(cases, argc, argv);
}
