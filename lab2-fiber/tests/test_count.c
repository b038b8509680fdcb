/* Task 2.4: two threads make and destroy fibers at the same time. The test runs one instruction at
 * a time, and after each of them a rival thread makes a fiber. */
#include <pthread.h>
#include <semaphore.h>
#include <stdatomic.h>
#include <time.h>

#include "fiber_internal.h"
#include "fibers.h"

static const weft_fiber_options small = {.stack_size = WEFT_STACK_MIN};

static weft_fiber *rivals[2000];
static size_t asked, answered;
static sem_t turn_begins, turn_ends;
static clockid_t rival_clock;
static _Atomic pid_t rival_id;
static atomic_bool finished;

static void *be_the_rival(void *unused)
{
    rival_id = test_thread_id();
    for (size_t made = 0;; made++) {
        while (sem_wait(&turn_begins))
            continue;
        if (finished)
            return unused;
        CHECK_OK(weft_fiber_create(&rivals[made], step, "", &small));
        sem_post(&turn_ends);
    }
}

static weft_time rival_cpu_time(void)
{
    struct timespec used;
    CHECK_OK(clock_gettime(rival_clock, &used));
    return weft__from_seconds(used.tv_sec, used.tv_nsec);
}

/* Gives up if the rival sleeps or spins: it may be waiting for a lock that this thread holds. */
static void await_the_rival(void)
{
    weft_time enough = rival_cpu_time() + 20 * WEFT_MILLISECOND;
    do {
        struct timespec soon = weft__to_timespec(weft_after(WEFT_MILLISECOND));
        if (sem_clockwait(&turn_ends, CLOCK_MONOTONIC, &soon) == 0)
            answered++;
    } while (answered < asked && !thread_is_asleep(rival_id) && rival_cpu_time() < enough);
}

static void give_the_rival_a_turn(int number)
{
    (void)number;
    int saved_errno = errno;
    if (answered < asked && sem_trywait(&turn_ends) == 0)
        answered++;
    if (answered == asked && asked < WEFT__LENGTH(rivals)) {
        asked++;
        sem_post(&turn_begins);
        await_the_rival();
    }
    errno = saved_errno;
}

GRADED_TEST(count_loses_no_update, "2.4", 1,
            "Another thread can get in between a load and a store, even if each is atomic. Change "
            "the count in one step.")
{
    weft_fiber mine;
    pthread_t rival;
    sem_init(&turn_begins, 0, 0);
    sem_init(&turn_ends, 0, 0);
    CHECK_OK(pthread_create(&rival, NULL, be_the_rival, NULL));
    CHECK_OK(pthread_getcpuclockid(rival, &rival_clock));
    WAIT_UNTIL(rival_id);
    /* What is done only once takes too many steps. */
    CHECK_OK(weft__fiber_init(&mine, step, "", &small));
    weft__fiber_fini(&mine);

    bool stepping = can_single_step();
    if (stepping) {
        signal(SIGTRAP, give_the_rival_a_turn);
        single_step(true);
    }
    CHECK_OK(weft__fiber_init(&mine, step, "", &small));
    uint64_t id = weft_fiber_id(&mine);
    weft__fiber_fini(&mine);
    if (stepping)
        single_step(false);
    else
        give_the_rival_a_turn(0);

    for (; answered < asked; answered++)
        CHECK_OK(sem_wait(&turn_ends));
    finished = true;
    sem_post(&turn_begins);
    CHECK_OK(pthread_join(rival, NULL));
    CHECK_EQ(weft_fiber_count(), asked);
    for (size_t i = 0; i < asked; i++) {
        CHECK_NE(rivals[i]->id, id);
        weft_fiber_destroy(rivals[i]);
    }
    CHECK_EQ(weft_fiber_count(), 0);
}
