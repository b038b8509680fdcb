#include "given_side_by_side.h"

typedef enum place {
    THREAD,
    WORKER_0,
    WORKER_1,
    SHARED_STACK,
    OTHER_SCHEDULER
} place;

static const struct {
    const char *name;
    place even, odd;
} arrangements[] = {
    {"one worker", WORKER_0, WORKER_0}, /* first, while the process has one thread */
    {"shared stacks", SHARED_STACK, SHARED_STACK},
    {"threads", THREAD, THREAD},
    {"two workers", WORKER_0, WORKER_1},
    {"two schedulers", WORKER_0, OTHER_SCHEDULER},
    {"tasks and threads", WORKER_0, THREAD},
    {"threads and tasks", THREAD, WORKER_0},
};

enum {
    MOST_ACTORS = 8
};

static void (*current_actor)(int me);
static atomic_int current_step;

static void *act(void *me)
{
    current_actor((int)(intptr_t)me);
    return NULL;
}

static void run_arrangement(int count, place even, place odd)
{
    weft_scheduler *first, *second = NULL;
    weft_scheduler_options options = {.workers = odd == WORKER_1 ? 2 : 1, .use_caller = true};
    CHECK_OK(weft_scheduler_create(&first, &options));
    if (odd == OTHER_SCHEDULER)
        CHECK_OK(weft_scheduler_create(&second, &(weft_scheduler_options){.workers = 1}));
    pthread_t threads[MOST_ACTORS];
    int thread_count = 0;
    for (int me = 0; me < count; me++) {
        place where = me % 2 ? odd : even;
        if (where == THREAD)
            CHECK_OK(pthread_create(&threads[thread_count++], NULL, act, boxed(me)));
        else
            weft_detach(SPAWN(act, boxed(me),
                              .scheduler = where == OTHER_SCHEDULER ? second : first,
                              .pinned = true, .worker = where == WORKER_1,
                              .shared_stack = where == SHARED_STACK));
    }
    CHECK_OK(weft_scheduler_stop(first));
    weft_scheduler_destroy(first);
    weft_scheduler_destroy(second);
    while (thread_count > 0)
        CHECK_OK(pthread_join(threads[--thread_count], NULL));
}

void side_by_side(void (*prepare)(void), int count, void (*actor)(int me))
{
    CHECK_LE(count, MOST_ACTORS);
    current_actor = actor;
    for (size_t i = 0; i < WEFT__LENGTH(arrangements); i++) {
        test_note("on %s", arrangements[i].name);
        current_step = 0;
        if (prepare)
            prepare();
        run_arrangement(count, arrangements[i].even, arrangements[i].odd);
    }
}

void reach_step(int step)
{
    current_step = step;
}

void await_step(int step)
{
    while (current_step < step)
        usleep(100);
}

static weft_time nanoseconds_on(clockid_t clock)
{
    struct timespec now;
    clock_gettime(clock, &now);
    return weft__from_seconds(now.tv_sec, now.tv_nsec);
}

struct timespec milliseconds_from_now(clockid_t clock, long milliseconds)
{
    return weft__to_timespec(nanoseconds_on(clock) + milliseconds * WEFT_MILLISECOND);
}

bool has_passed(clockid_t clock, const struct timespec *time)
{
    return nanoseconds_on(clock) >= weft__from_seconds(time->tv_sec, time->tv_nsec);
}
