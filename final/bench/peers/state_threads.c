/* State Threads. It keeps finished threads' stacks for reuse by itself. */
#include <st.h>

#include "../bench.h"

static long unfinished;
static st_cond_t wave_over;

static void *finish(void *unused)
{
    if (--unfinished == 0)
        st_cond_signal(wave_over);
    return unused;
}

static void start_library(void)
{
    MUST(st_init() == 0);
    wave_over = st_cond_new();
}

static double spawn(long size, unsigned unused)
{
    (void)unused;
    start_library();
    int64_t start = now_ns();
    for (long wave = 0; wave < SPAWNS / size; wave++) {
        unfinished = size;
        for (long i = 0; i < size; i++)
            MUST(st_thread_create(finish, NULL, 0, 0));
        st_cond_wait(wave_over);
    }
    return ns_each(start, SPAWNS);
}

static void *wait_for_ever(void *unused)
{
    st_cond_wait(wave_over);
    return unused;
}

static double memory(long size, unsigned unused)
{
    (void)unused;
    start_library();
    double before = memory_bytes();
    for (long i = 0; i < size; i++)
        MUST(st_thread_create(wait_for_ever, NULL, 0, 0));
    st_usleep(1000);
    return (memory_bytes() - before) / (double)size;
}

int main(int argc, char **argv)
{
    static const struct bench_case cases[] = {{"spawn", spawn}, {"memory", memory}, {0}};
    return run_case(cases, argc, argv);
}
