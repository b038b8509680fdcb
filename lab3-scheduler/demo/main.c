/* Tasks take turns on two workers. Then three experiments test the scheduler's design. */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>

#include "worker.h"

static void must(int error)
{
    if (error) {
        fprintf(stderr, "demo: %s\n", strerror(-error));
        exit(1);
    }
}

/* Starts fn on worker 0, and returns the milliseconds until every task has ended. */
static double run(unsigned workers, weft_fn fn, void *arg)
{
    weft_scheduler *scheduler;
    weft_scheduler_options options = {.workers = workers};
    must(weft_scheduler_create(&scheduler, &options));
    weft_time start = weft_now();
    must(weft_scheduler_submit(scheduler, 0, fn, arg));
    weft_scheduler_destroy(scheduler);
    return (double)(weft_now() - start) / WEFT_MILLISECOND;
}

/* ---- Who ran where. ---- */

enum {
    TURNS = 3,
    COLUMNS = 72
};

/* Each worker writes only its own. */
static struct timeline {
    int count;
    struct turn {
        char task;
        weft_time begin, end;
    } turns[6 * TURNS];
} timelines[2];

static void take_turns(void *name)
{
    char task = *(char *)name;
    for (int i = 0; i < TURNS; i++) {
        weft_time begin = weft_now(), length = (1 + (task - 'A') % 3) * WEFT_MILLISECOND;
        while (weft_now() < begin + length)
            continue;
        struct timeline *line = &timelines[weft_worker_index()];
        line->turns[line->count++] = (struct turn){task, begin, weft_now()};
        weft_yield();
    }
}

static void start_six(void *unused)
{
    (void)unused;
    weft_work items[6];
    for (int i = 0; i < 6; i++)
        items[i] = (weft_work){.fn = take_turns, .arg = &"ABCDEF"[i]};
    must(weft_scheduler_submit_batch(weft_scheduler_current(), 0, items, 3));
    must(weft_scheduler_submit_batch(weft_scheduler_current(), 1, items + 3, 3));
}

static char task_at(const struct timeline *line, weft_time moment)
{
    for (int i = 0; i < line->count; i++)
        if (line->turns[i].begin <= moment && moment < line->turns[i].end)
            return line->turns[i].task;
    return '.';
}

static void show_turns(void)
{
    weft_time start = weft_now();
    run(2, start_six, NULL);
    weft_time length = weft_now() - start;
    printf("Six tasks compute for 1, 2 or 3 ms and yield, three times. A dot is no task.\n");
    for (int worker = 0; worker < 2; worker++) {
        printf("  worker %d  ", worker);
        for (int column = 0; column < COLUMNS; column++)
            putchar(task_at(&timelines[worker], start + length * column / COLUMNS));
        putchar('\n');
    }
    printf("%12s0%*.1f ms\n", "", COLUMNS - 4, (double)length / WEFT_MILLISECOND);
}

/* ---- One queue, or one each. ---- */

enum {
    QUEUE_JOBS = 500000
};

typedef struct queue_user {
    _Alignas(64) weft__job job;
    weft__runq *queue;
    bool local;
} queue_user;

static void push_and_take(void *arg)
{
    queue_user *user = arg;
    weft__job *job = &user->job;
    job->stealable = !user->local;
    for (int i = 0; i < QUEUE_JOBS; i++) {
        (user->local ? weft__runq_push_local : weft__runq_push_remote)(user->queue, job);
        job = (user->local ? weft__runq_pop : weft__runq_steal)(user->queue);
    }
}

static void start_two_users(void *arg)
{
    queue_user *users = arg;
    must(weft_scheduler_submit(weft_scheduler_current(), 1, push_and_take, &users[1]));
    push_and_take(&users[0]);
}

static void time_queues(const char *label, weft__runq *first, weft__runq *second, bool local)
{
    queue_user users[2] = {{.queue = first, .local = local}, {.queue = second, .local = local}};
    printf("  %-30s %6.1f ns\n", label, run(2, start_two_users, users) * 1e6 / QUEUE_JOBS);
}

static void compare_queues(void)
{
    weft__runq *first = weft__runq_create(), *second = weft__runq_create();
    must(first && second ? 0 : -ENOMEM);
    puts("\n1. Two workers push and take jobs. Time for each job:");
    time_queues("one queue for both", first, first, false);
    time_queues("a queue each, remote pushes", first, second, false);
    time_queues("a queue each, local pushes", first, second, true);
    weft__runq_destroy(first);
    weft__runq_destroy(second);
}

/* ---- Placing, or only stealing. ---- */

enum {
    CONNECTIONS = 100
};

static weft_token connections[CONNECTIONS];
static atomic_int served_by[2], connected;

static void serve(void *token)
{
    served_by[weft_worker_index()]++;
    *(weft_token *)token = weft_park_prepare();
    connected++;
    weft_park("a request");
}

/* weft_go without placement: the task joins its parent's queue, and may be stolen from there. */
static int go_here(weft_fn fn, void *arg)
{
    weft__worker *worker = weft__here.worker;
    weft__job *job;
    int error = weft__job_create(&job, worker->scheduler, WEFT_ANY_WORKER,
                                 &(weft_work){.fn = fn, .arg = arg});
    if (!error) {
        weft__enqueue(worker, job);
        weft__notify(worker);
    }
    return error;
}

/* Connections come one at a time, and stay. */
static void accept_all(void *place)
{
    for (int i = 0; i < CONNECTIONS; i++) {
        must((*(bool *)place ? weft_go : go_here)(serve, &connections[i]));
        while (connected <= i)
            weft_yield();
    }
    for (int i = 0; i < CONNECTIONS; i++)
        must(weft_wake(connections[i], 0));
}

static void count_connections(const char *label, bool place)
{
    served_by[0] = served_by[1] = connected = 0;
    run(2, accept_all, &place);
    printf("  %-30s %3d and %d\n", label, served_by[0], served_by[1]);
}

/* ---- Computing. ---- */

static void compute(void *steps)
{
    volatile uint64_t value = 1;
    for (long i = *(long *)steps; i > 0; i--)
        value = value * 6364136223846793005u + 1;
}

static void split_computation(void *pieces)
{
    static long steps;
    steps = 40000000 / *(int *)pieces;
    for (int i = 0; i < *(int *)pieces; i++)
        must(weft_go(compute, &steps));
}

static void time_computation(const char *label, unsigned workers, int pieces)
{
    printf("  %-30s %6.1f ms\n", label, run(workers, split_computation, &pieces));
}

int main(void)
{
    show_turns();
    compare_queues();

    printf("\n2. Worker 0 accepts %d connections. Workers 0 and 1 end up with:\n", CONNECTIONS);
    count_connections("stealing alone", false);
    count_connections("placement, then stealing", true);

    printf("\n3. One computation (usable CPUs: %u):\n", weft_cpu_count());
    time_computation("1 task on 1 worker", 1, 1);
    time_computation("1000 tasks on 1 worker", 1, 1000);
    time_computation("1000 tasks on 2 workers", 2, 1000);
    return 0;
}
