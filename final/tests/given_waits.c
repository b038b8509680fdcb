/* Conditions, semaphores, barriers, once, join and futexes, on threads and in tasks. */
#include <limits.h>
#include <linux/futex.h>
#include <sched.h>
#include <semaphore.h>
#include <threads.h>

#include "given_side_by_side.h"

/* ---- Conditions. ---- */

static pthread_mutex_t mutex = PTHREAD_ERRORCHECK_MUTEX_INITIALIZER_NP;
static pthread_cond_t *cond;
static clockid_t cond_clock = CLOCK_REALTIME;
static int turn, waiting;

static void make_cond(void)
{
    pthread_condattr_t attributes;
    CHECK_OK(pthread_condattr_init(&attributes));
    CHECK_OK(pthread_condattr_setclock(&attributes, cond_clock));
    cond = malloc(sizeof *cond);
    CHECK_OK(pthread_cond_init(cond, &attributes));
    turn = waiting = 0;
}

static void destroy_cond(void)
{
    CHECK_OK(pthread_cond_destroy(cond));
    free(cond);
}

SIDE_BY_SIDE(no_signal_of_a_condition_is_lost, make_cond, 2)
{
    const int turns = (int)scaled(400, 20);
    for (int mine = me; mine < turns; mine += 2) {
        CHECK_OK(pthread_mutex_lock(&mutex));
        while (turn != mine)
            CHECK_OK(pthread_cond_wait(cond, &mutex));
        turn++;
        CHECK_OK(pthread_cond_signal(cond));
        CHECK_OK(pthread_mutex_unlock(&mutex));
    }
    if (me == 1)
        destroy_cond();
}

SIDE_BY_SIDE(a_condition_may_be_freed_after_a_broadcast, make_cond, 5)
{
    CHECK_OK(pthread_mutex_lock(&mutex));
    if (++waiting == 5) {
        CHECK_OK(pthread_cond_broadcast(cond));
        destroy_cond();
    }
    while (waiting < 5)
        CHECK_OK(pthread_cond_wait(cond, &mutex));
    CHECK_OK(pthread_mutex_unlock(&mutex));
}

/* A wait may end for no reason. */
#define UNTIL_IT_FAILS(call)      \
    ({                            \
        int error;                \
        while (!(error = (call))) \
            continue;             \
        error;                    \
    })

static void time_out_on_a_condition(int me)
{
    if (me == 1) { /* shows that the mutex is free during a wait */
        await_step(1);
        CHECK_OK(pthread_mutex_lock(&mutex));
        turn = 1;
        CHECK_OK(pthread_cond_signal(cond));
        CHECK_OK(pthread_mutex_unlock(&mutex));
        return;
    }
    CHECK_EQ(pthread_cond_wait(cond, &mutex), EPERM);
    CHECK_OK(pthread_mutex_lock(&mutex));
    CHECK_TIMES_OUT(cond_clock, UNTIL_IT_FAILS(pthread_cond_timedwait(cond, &mutex, &until)),
                    ETIMEDOUT);
    CHECK_TIMES_OUT(CLOCK_MONOTONIC,
                    UNTIL_IT_FAILS(pthread_cond_clockwait(cond, &mutex, CLOCK_MONOTONIC, &until)),
                    ETIMEDOUT);
    CHECK_EQ(UNTIL_IT_FAILS(pthread_cond_timedwait(cond, &mutex, LONG_AGO)), ETIMEDOUT);
    CHECK_EQ(pthread_cond_timedwait(cond, &mutex, BAD_TIME), EINVAL);
    reach_step(1);
    struct timespec later = milliseconds_from_now(cond_clock, 3600000);
    while (turn == 0)
        CHECK_OK(pthread_cond_timedwait(cond, &mutex, &later));
    CHECK_OK(pthread_mutex_unlock(&mutex));
    destroy_cond();
}

TEST(a_timed_wait_follows_its_conditions_clock)
{
    side_by_side(make_cond, 2, time_out_on_a_condition);
    cond_clock = CLOCK_MONOTONIC;
    side_by_side(make_cond, 2, time_out_on_a_condition);
}

static mtx_t c11_mutex;
static cnd_t c11_cond;

static void make_c11_cond(void)
{
    CHECK_EQ(mtx_init(&c11_mutex, mtx_plain), thrd_success);
    CHECK_EQ(cnd_init(&c11_cond), thrd_success);
    waiting = 0;
}

SIDE_BY_SIDE(a_c11_condition_wakes_and_times_out, make_c11_cond, 2)
{
    CHECK_EQ(mtx_lock(&c11_mutex), thrd_success);
    CHECK_TIMES_OUT(CLOCK_REALTIME, UNTIL_IT_FAILS(cnd_timedwait(&c11_cond, &c11_mutex, &until)),
                    thrd_timedout);
    if (++waiting == 2)
        CHECK_EQ(me ? cnd_signal(&c11_cond) : cnd_broadcast(&c11_cond), thrd_success);
    while (waiting < 2)
        CHECK_EQ(cnd_wait(&c11_cond, &c11_mutex), thrd_success);
    CHECK_EQ(mtx_unlock(&c11_mutex), thrd_success);
}

/* ---- Semaphores. ---- */

static sem_t items, room;
static int sharing;

static void make_semaphores(void)
{
    CHECK_OK(sem_init(&items, sharing, 0));
    CHECK_OK(sem_init(&room, sharing, 2));
}

static void produce_or_consume(int me)
{
    errno = EDOM;
    for (size_t i = 0; i < scaled(100, 10); i++) {
        CHECK_OK(sem_wait(me < 3 ? &room : &items));
        CHECK_OK(sem_post(me < 3 ? &items : &room));
    }
    CHECK_EQ(errno, EDOM);
}

TEST(no_unit_of_a_semaphore_is_lost)
{
    for (sharing = 0; sharing < 2; sharing++) {
        side_by_side(make_semaphores, 6, produce_or_consume);
        int units;
        CHECK_OK(sem_getvalue(&room, &units));
        CHECK_EQ(units, 2);
    }
}

SIDE_BY_SIDE(a_semaphore_times_out, make_semaphores, 2)
{
    CHECK_ERRNO(sem_trywait(&items), EAGAIN);
    CHECK_TIMES_OUT(CLOCK_REALTIME, sem_timedwait(&items, &until), -1);
    CHECK_ERRNO(sem_clockwait(&items, CLOCK_MONOTONIC, LONG_AGO), ETIMEDOUT);
    CHECK_ERRNO(sem_timedwait(&items, BAD_TIME), EINVAL);
    CHECK_OK(me ? sem_trywait(&room) : sem_timedwait(&room, LONG_AGO));
}

/* ---- Barriers. ---- */

enum {
    PARTY = 4,
    ROUNDS = 10
};

static pthread_barrier_t *barrier;
static atomic_int arrivals, leaders;

static void make_barrier(void)
{
    barrier = malloc(sizeof *barrier);
    CHECK_EQ(pthread_barrier_init(barrier, NULL, 0), EINVAL);
    CHECK_OK(pthread_barrier_init(barrier, NULL, PARTY));
    arrivals = 0;
    leaders = 0;
}

SIDE_BY_SIDE(a_barrier_holds_everybody_and_has_one_leader, make_barrier, PARTY)
{
    for (int round = 1; round <= ROUNDS; round++) {
        arrivals++;
        int result = pthread_barrier_wait(barrier);
        CHECK_GE(arrivals, round * PARTY);
        if (result == 0)
            continue;
        CHECK_EQ(result, PTHREAD_BARRIER_SERIAL_THREAD);
        CHECK_EQ(++leaders, round);
        if (round == ROUNDS) {
            CHECK_OK(pthread_barrier_destroy(barrier));
            free(barrier);
        }
    }
}

/* ---- Once. ---- */

static pthread_once_t once;
static once_flag c11_once;
static uint64_t static_guard;
static int runs;

/* What a C++ compiler calls round the initialiser of a function's static. */
int __cxa_guard_acquire(uint64_t *guard);
void __cxa_guard_release(uint64_t *guard);
void __cxa_guard_abort(uint64_t *guard);

static void make_onces(void)
{
    once = PTHREAD_ONCE_INIT;
    c11_once = (once_flag)ONCE_FLAG_INIT;
    static_guard = runs = 0;
}

static void run_slowly(void)
{
    linger();
    runs++;
}

SIDE_BY_SIDE(everybody_waits_for_a_once_routine, make_onces, 3)
{
    CHECK_OK(pthread_once(&once, run_slowly));
    CHECK_EQ(runs, 1);
}

SIDE_BY_SIDE(everybody_waits_for_a_c11_once_routine, make_onces, 3)
{
    call_once(&c11_once, run_slowly);
    CHECK_EQ(runs, 1);
}

static void initialise_a_static(int me)
{
    (void)me;
    while (__cxa_guard_acquire(&static_guard)) {
        run_slowly();
        if (runs == 1)
            __cxa_guard_abort(&static_guard);
        else
            __cxa_guard_release(&static_guard);
    }
    CHECK_EQ(runs, 2);
    CHECK_EQ(*(char *)&static_guard, 1);
}

TEST(a_static_is_initialised_again_only_after_a_failure)
{
#ifdef __clang__
    if (under_tsan())
        test_skip("clang's ThreadSanitizer has its own guards");
#endif
    side_by_side(make_onces, 3, initialise_a_static);
}

/* ---- Joining and yielding. ---- */

static void *end_at_step_1(void *result)
{
    await_step(1);
    return result;
}

SIDE_BY_SIDE(a_join_waits_for_its_thread, NULL, 2)
{
    static atomic_bool timed_out;
    if (me == 1) {
        while (!atomic_exchange(&timed_out, false))
            sched_yield();
        linger();
        reach_step(1);
        return;
    }
    pthread_t thread;
    void *result;
    CHECK_OK(pthread_create(&thread, NULL, end_at_step_1, &timed_out));
    if (!under_tsan()) { /* which cannot join a thread after a join has failed */
        CHECK_EQ(pthread_join(pthread_self(), NULL), EDEADLK);
        CHECK_TIMES_OUT(CLOCK_REALTIME, pthread_timedjoin_np(thread, NULL, &until), ETIMEDOUT);
        CHECK_TIMES_OUT(CLOCK_MONOTONIC,
                        pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &until), ETIMEDOUT);
    }
    timed_out = true;
    CHECK_OK(pthread_join(thread, &result));
    CHECK_PTR_EQ(result, &timed_out);
}

SIDE_BY_SIDE(a_c11_join_waits_for_its_thread, NULL, 2)
{
    static atomic_bool joining;
    if (me == 1) {
        while (!atomic_exchange(&joining, false))
            thrd_yield();
        reach_step(1);
        return;
    }
    pthread_t thread; /* the sanitizers do not know thrd_create */
    int result;
    CHECK_OK(pthread_create(&thread, NULL, end_at_step_1, boxed(-7)));
    linger();
    joining = true;
    CHECK_EQ(thrd_join(thread, &result), thrd_success);
    CHECK_EQ(result, -7);
}

/* ---- Futexes. ---- */

static atomic_int word, other_word;
static int privacy;

static long futex(void *address, int operation, int value, const void *time, unsigned bits)
{
    return syscall(SYS_futex, address, operation | privacy, value, time, &other_word, bits);
}

static void clear_word(void)
{
    word = 0;
}

static void pass_the_word(int me)
{
    for (int mine = me; mine < (int)scaled(150, 15); mine += 3) {
        for (int seen; (seen = word) != mine;)
            CHECK(futex(&word, FUTEX_WAIT, seen, NULL, 0) == 0 || errno == EAGAIN);
        if (mine == 0)
            usleep(3000);
        word++;
        CHECK_GE(futex(&word, FUTEX_WAKE, INT_MAX, NULL, 0), 0);
    }
}

TEST(no_wake_of_a_futex_is_lost)
{
    side_by_side(clear_word, 3, pass_the_word);
    privacy = FUTEX_PRIVATE_FLAG;
    side_by_side(clear_word, 3, pass_the_word);
}

SIDE_BY_SIDE(a_futex_wait_fails_as_in_the_kernel, clear_word, 1)
{
    const int wall = FUTEX_WAIT_BITSET | FUTEX_CLOCK_REALTIME;
    CHECK_ERRNO(futex(&word, FUTEX_WAIT, 1, NULL, 0), EAGAIN);
    CHECK_TIMES_OUT(CLOCK_MONOTONIC, futex(&word, FUTEX_WAIT, 0, &(struct timespec){0, 2000000}, 0),
                    -1);
    CHECK_TIMES_OUT(CLOCK_MONOTONIC, futex(&word, FUTEX_WAIT_BITSET, 0, &until, 1), -1);
    CHECK_TIMES_OUT(CLOCK_REALTIME, futex(&word, wall, 0, &until, 1), -1);
    CHECK_ERRNO(futex(&word, FUTEX_WAIT, 0, &(struct timespec){0}, 0), ETIMEDOUT);
    CHECK_ERRNO(futex(&word, FUTEX_WAIT, 0, BAD_TIME, 0), EINVAL);
    CHECK_ERRNO(futex(&word, FUTEX_WAIT, 0, LONG_AGO, 0), EINVAL);
    CHECK_ERRNO(futex(&word, FUTEX_WAIT_BITSET, 0, NULL, 0), EINVAL);
    CHECK_ERRNO(futex((char *)&word + 1, FUTEX_WAIT, 0, NULL, 0), EINVAL);
    CHECK_ERRNO(futex(&word, FUTEX_CMP_REQUEUE, 1, NULL, 1), EAGAIN);
    CHECK_ERRNO(futex(&word, FUTEX_UNLOCK_PI, 0, NULL, 0), EPERM);
    CHECK_EQ(futex(&word, FUTEX_WAKE, 1, NULL, 0), 0);
}

static void wake_in_other_ways(int me)
{
    if (me == 0) {
        for (int i = 0; i < 3; i++)
            CHECK_OK(futex(&word, FUTEX_WAIT_BITSET, 0, NULL, 1));
        return;
    }
    linger();
    CHECK_EQ(futex(&word, FUTEX_WAKE_BITSET, 1, NULL, 2), 0);
    while (futex(&word, FUTEX_WAKE_BITSET, 1, NULL, 3) != 1)
        usleep(100);
    while (futex(&word, FUTEX_CMP_REQUEUE, 1, NULL, 0) != 1)
        usleep(100);
    while (futex(&word, FUTEX_WAKE_OP, 1, NULL, FUTEX_OP(FUTEX_OP_SET, 0, FUTEX_OP_CMP_EQ, 0)) != 1)
        usleep(100);
}

TEST(a_futex_wake_counts_and_chooses_its_waiters)
{
    privacy = FUTEX_PRIVATE_FLAG;
    side_by_side(clear_word, 2, wake_in_other_ways);
}
