/* Four experiments with the finished library. The handout says what to look for in each. */
#include <errno.h>
#include <malloc.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include <weft/weft.h>

enum {
    COUNTERS = 8,
    STEPS = 10000,
    SLEEPERS = 2000
};

static weft_chan *chan;
static weft_mutex *mutex;
static long total, holder_changes;

static void must(int result)
{
    if (result < 0) {
        fprintf(stderr, "demo: %s\n", strerror(-result));
        exit(1);
    }
}

static void *count_under_the_mutex(void *self)
{
    static void *last_holder;
    for (int i = 0; i < STEPS; i++) {
        must(weft_mutex_lock(mutex));
        total++;
        holder_changes += last_holder != self;
        last_holder = self;
        if (i == 0)
            weft_yield(); /* once, so that a line forms */
        must(weft_mutex_unlock(mutex));
    }
    return NULL;
}

static void *count_by_message(void *unused)
{
    for (int i = 0; i < STEPS; i++)
        must(weft_chan_send(chan, NULL));
    return unused;
}

static void time_counting(const char *label, weft_task_fn count)
{
    weft_task *tasks[COUNTERS];
    weft_time began = weft_now();
    total = 0;
    for (int i = 0; i < COUNTERS; i++)
        must(weft_spawn(&tasks[i], count, &tasks[i], NULL));
    for (; count == count_by_message && total < (long)COUNTERS * STEPS; total++)
        must(weft_chan_recv(chan, NULL));
    for (int i = 0; i < COUNTERS; i++)
        must(weft_join(tasks[i], NULL));
    printf("   %-22s %6.0f ns a step\n", label, (double)(weft_now() - began) / (double)total);
}

static void compare_counters(void *unused)
{
    (void)unused;
    for (size_t capacity = 0; capacity <= 64; capacity += 64) {
        must(weft_chan_create(&chan, capacity));
        time_counting(capacity ? "channel of 64" : "channel of 0", count_by_message);
        weft_chan_destroy(chan);
    }
    holder_changes = 0;
    must(weft_mutex_create(&mutex));
    time_counting("mutex", count_under_the_mutex);
    printf("   the mutex changed hands %ld times in %ld steps\n", holder_changes, total);
    weft_mutex_destroy(mutex);
}

static void *compute(void *polite)
{
    for (weft_time end = weft_after(100 * WEFT_MILLISECOND); weft_now() < end;) {
        if (*(bool *)polite && weft_maybe_yield() == -ECANCELED)
            break;
    }
    return NULL;
}

static void sleep_beside_a_computation(void *polite)
{
    weft_task *task;
    weft_time began = weft_now();
    must(weft_spawn(&task, compute, polite, NULL));
    must(weft_sleep(WEFT_MILLISECOND));
    weft_cancel(task);
    must(weft_join(task, NULL));
    printf("   %-26s %5.1f ms\n", *(bool *)polite ? "with weft_maybe_yield" : "without",
           (double)(weft_now() - began) / WEFT_MILLISECOND);
}

static void *wait_for_close(void *unused)
{
    weft_chan_recv(chan, NULL);
    return unused;
}

static long resident_bytes(void)
{
    char line[256];
    long kib = 0;
    FILE *status = fopen("/proc/self/smaps_rollup", "r");
    must(status ? 0 : -errno);
    while (fgets(line, sizeof line, status)) {
        if (strncmp(line, "Anonymous:", 10) == 0)
            kib = strtol(line + 10, NULL, 10);
    }
    fclose(status);
    return kib * 1024;
}

static void weigh_parked_tasks(void *shared)
{
    weft_task_options options = {.shared_stack = *(bool *)shared};
    must(weft_chan_create(&chan, 0));
    malloc_trim(0);
    long before = resident_bytes();
    for (int i = 0; i < SLEEPERS; i++) {
        must(weft_spawn(NULL, wait_for_close, NULL, &options));
        weft_yield();
    }
    printf("   %-26s %5ld bytes\n", options.shared_stack ? "on a shared stack" : "on its own stack",
           (resident_bytes() - before) / SLEEPERS);
    must(weft_chan_close(chan));
    weft_chan_destroy(chan);
}

static void *print_name(void *name)
{
    printf(" %s", (const char *)name);
    return NULL;
}

static void start_three(void *unused)
{
    (void)unused;
    must(weft_spawn(NULL, print_name, "low", &(weft_task_options){.priority = WEFT_PRIORITY_LOW}));
    must(weft_spawn(NULL, print_name, "normal", NULL));
    must(
        weft_spawn(NULL, print_name, "high", &(weft_task_options){.priority = WEFT_PRIORITY_HIGH}));
}

int main(void)
{
    for (unsigned workers = 1; workers <= 2; workers++) {
        printf("1. %d tasks add to one total, on %s\n", COUNTERS,
               workers == 1 ? "one worker" : "two workers");
        must(weft_run(workers, compare_counters, NULL));
    }
    puts("2. Sleep for 1 ms beside a 100 ms computation, then cancel it");
    must(weft_run(1, sleep_beside_a_computation, &(bool){false}));
    must(weft_run(1, sleep_beside_a_computation, &(bool){true}));
    puts("3. Memory for each parked task");
    must(weft_run(1, weigh_parked_tasks, &(bool){true}));
    must(weft_run(1, weigh_parked_tasks, &(bool){false}));
    printf("4. Tasks are started as low, normal, high, and run as:");
    must(weft_run(1, start_three, NULL));
    puts("");
    return 0;
}
