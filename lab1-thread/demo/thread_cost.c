/* What a kernel thread costs, and why a timed wait must know its clock.   Usage: demo [THREADS] */
#include <errno.h>
#include <error.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>
#include <unistd.h>

#include <weft/queue.h>
#include <weft/sem.h>
#include <weft/thread.h>

enum {
    MAX_THREADS = 20000,
    ROUND_TRIPS = 10000
};

static void must(int result, const char *what)
{
    if (result < 0)
        error(EXIT_FAILURE, -result, "cannot %s", what);
}

typedef struct memory {
    double reserved, resident; /* KiB */
} memory;

static memory memory_now(void)
{
    char line[128];
    FILE *file = fopen("/proc/self/statm", "r");
    if (!file || !fgets(line, sizeof line, file))
        error(EXIT_FAILURE, errno, "cannot read /proc/self/statm");
    fclose(file);
    char *rest;
    double page = getpagesize() / 1024.0, reserved = strtod(line, &rest);
    return (memory){reserved * page, strtod(rest, NULL) * page};
}

static void wait_for_work(void *queue)
{
    void *item;
    while (weft_queue_pop(queue, &item) == 0)
        continue;
}

static void measure_idle_threads(long wanted)
{
    static weft_thread *threads[MAX_THREADS];
    weft_queue *queue;
    must(weft_queue_create(&queue, 1), "make a queue");
    memory before = memory_now();
    weft_time start = weft_now();
    for (long i = 0; i < wanted; i++)
        must(weft_thread_create(&threads[i], wait_for_work, queue, NULL), "start another thread");
    double count = (double)wanted, elapsed = (double)(weft_now() - start);
    memory after = memory_now();

    printf("%ld threads that only wait. Each one took\n", wanted);
    printf("  %8.1f us to start\n", elapsed / 1000 / count);
    printf("  %8.1f KiB of address space\n", (after.reserved - before.reserved) / count);
    printf("  %8.1f KiB of memory, not counting the kernel's share\n",
           (after.resident - before.resident) / count);
    weft_queue_close(queue);
    for (long i = 0; i < wanted; i++)
        must(weft_thread_join(threads[i]), "join a thread");
    weft_queue_destroy(queue);
}

static weft_sem ping, pong;

static void answer(void *unused)
{
    (void)unused;
    for (int i = 0; i < ROUND_TRIPS; i++) {
        weft_sem_wait(&ping);
        weft_sem_post(&pong);
    }
}

static void measure_hand_over(void)
{
    weft_thread *partner;
    must(weft_thread_pin(0), "pin the thread");
    must(weft_thread_create(&partner, answer, NULL, NULL), "start a thread");
    weft_time start = weft_now();
    for (int i = 0; i < ROUND_TRIPS; i++) {
        weft_sem_post(&ping);
        weft_sem_wait(&pong);
    }
    printf("\nTwo threads take turns on one CPU\n  %8.0f ns for each hand-over\n",
           (double)(weft_now() - start) / (2 * ROUND_TRIPS));
    must(weft_thread_join(partner), "join a thread");
}

static void compare_clocks(void)
{
    printf("\nThe wall clock reads %lld s, the monotonic clock %lld s.\n", (long long)time(NULL),
           (long long)(weft_now() / WEFT_SECOND));
    printf("A monotonic deadline 50 ms away ends\n");

    pthread_mutex_t mutex = PTHREAD_MUTEX_INITIALIZER;
    pthread_cond_t on_wall_clock = PTHREAD_COND_INITIALIZER;
    weft_time start = weft_now(), deadline = start + 50 * WEFT_MILLISECOND;
    struct timespec until = {deadline / WEFT_SECOND, deadline % WEFT_SECOND};
    pthread_mutex_lock(&mutex);
    while (pthread_cond_timedwait(&on_wall_clock, &mutex, &until) == 0)
        continue;
    pthread_mutex_unlock(&mutex);
    printf("  %8.1f ms later on a default condition variable\n",
           (double)(weft_now() - start) / 1e6);

    weft_sem_wait_until(&ping, deadline);
    printf("  %8.1f ms later on your semaphore\n", (double)(weft_now() - start) / 1e6);
}

int main(int argc, char **argv)
{
    char *rest = "";
    long threads = argc > 1 ? strtol(argv[1], &rest, 10) : 500;
    if (argc > 2 || *rest || threads < 1 || threads > MAX_THREADS)
        error(EXIT_FAILURE, 0, "the one argument is a number of threads, 1 to %d", MAX_THREADS);
    must(weft_sem_init(&ping, 0), "make a semaphore");
    must(weft_sem_init(&pong, 0), "make a semaphore");
    measure_idle_threads(threads);
    measure_hand_over();
    compare_clocks();
    weft_sem_destroy(&ping);
    weft_sem_destroy(&pong);
    return 0;
}
