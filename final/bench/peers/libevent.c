/* libevent. Timers are changed inside a callback, where it need not read the clock. */
#include <event2/event.h>

#include "../bench.h"

static struct event_base *base;
static long size;
static double figure;

static void never_called(evutil_socket_t fd, short events, void *arg)
{
    MUST(fd && events && arg);
}

static void add_at_random(struct event *timer)
{
    long ms = random_timeout_ms();
    event_add(timer, &(struct timeval){ms / 1000, ms % 1000 * 1000});
}

static void change_timers(evutil_socket_t fd, short events, void *arg)
{
    (void)fd, (void)events;
    struct event **all = arg;
    for (long i = 0; i < size; i++) {
        all[i] = evtimer_new(base, never_called, NULL);
        add_at_random(all[i]);
    }
    int64_t start = now_ns();
    for (long i = 0; i < TIMER_CHANGES; i++) {
        struct event *timer = all[next_random() % size];
        event_del(timer);
        add_at_random(timer);
    }
    figure = ns_each(start, TIMER_CHANGES);
    event_base_loopbreak(base);
}

static double timers(long count, unsigned unused)
{
    (void)unused;
    size = count;
    base = event_base_new();
    struct event **all = calloc((size_t)size, sizeof *all);
    MUST(base && all);
    event_base_once(base, -1, EV_TIMEOUT, change_timers, all, NULL);
    event_base_dispatch(base);
    free(all);
    return figure;
}

static void note_time(evutil_socket_t fd, short events, void *woke)
{
    (void)fd, (void)events;
    *(int64_t *)woke = now_ns();
}

static double lateness(long unused_size, unsigned unused_workers)
{
    (void)unused_size, (void)unused_workers;
    static int64_t late[SLEEPS];
    struct event_config *config = event_config_new();
    event_config_set_flag(config, EVENT_BASE_FLAG_PRECISE_TIMER);
    base = event_base_new_with_config(config);
    int64_t woke = 0;
    struct event *timer = evtimer_new(base, note_time, &woke);
    for (size_t i = 0; i < SLEEPS; i++) {
        int64_t start = now_ns();
        event_add(timer, &(struct timeval){.tv_usec = SLEEP_NS / 1000});
        event_base_dispatch(base);
        late[i] = woke - start - SLEEP_NS;
    }
    return median_us(late, SLEEPS);
}

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {{"timers", timers}, {"lateness", lateness}, {0}};
    return run_case(cases, argc, argv);
}
