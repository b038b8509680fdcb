#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>

#include "harness.h"
#include "interleave.h"

static __thread void (*pending_rival)(void);
static __thread unsigned gaps_left, locks_held, locks_taken, spurious_left;
static __thread int rival_wait_result;
static __thread uintptr_t forbidden_start, forbidden_end;
static __thread bool wall_clock_forbidden;
static atomic_bool holding_woken, short_waits_forbidden;

void rival_in_gap(unsigned nth, void (*rival)(void))
{
    test_note("another thread gets in at gap %u (see tests/interleave.h)", nth);
    pending_rival = rival;
    gaps_left = nth;
    locks_taken = 0;
}

void rival_in_wait(void (*second)(void))
{
    pending_rival = second;
    gaps_left = UINT_MAX;
}

static void run_rival(void)
{
    void (*rival)(void) = pending_rival;
    unsigned own_locks = locks_taken;
    pending_rival = NULL;
    rival();
    locks_taken = own_locks;
}

void rival_finish(void)
{
    if (locks_taken == 0)
        FAIL("the call changed shared state without locking a mutex");
    if (pending_rival)
        run_rival();
}

void wake_spuriously(unsigned count)
{
    spurious_left = count;
}

void hold_woken_threads(void)
{
    holding_woken = true;
}

void release_woken_threads(void)
{
    holding_woken = false;
}

void time_out_with_rival(void)
{
    rival_wait_result = ETIMEDOUT;
}

void forbid_memory(const void *start, size_t size)
{
    forbidden_start = (uintptr_t)start;
    forbidden_end = forbidden_start + size;
}

void forbid_short_waits(void)
{
    short_waits_forbidden = true;
}

void forbid_wall_clock(void)
{
    wall_clock_forbidden = true;
}

static void check_allowed(const void *object, const char *call)
{
    if ((uintptr_t)object >= forbidden_start && (uintptr_t)object < forbidden_end)
        FAIL("%s was called on something that another thread has already destroyed", call);
}

static void gap(void)
{
    if (pending_rival && locks_held == 0 && --gaps_left == 0)
        run_rival();
}

/* Declares the original and begins the definition of its stand-in. */
#define WRAP(name, ...)             \
    int __real_##name(__VA_ARGS__); \
    int __wrap_##name(__VA_ARGS__)

WRAP(pthread_mutex_lock, pthread_mutex_t *mutex)
{
    gap();
    check_allowed(mutex, "pthread_mutex_lock");
    locks_held++;
    locks_taken++;
    return __real_pthread_mutex_lock(mutex);
}

WRAP(pthread_mutex_trylock, pthread_mutex_t *mutex)
{
    int error = __real_pthread_mutex_trylock(mutex);
    locks_held += !error;
    return error;
}

WRAP(pthread_mutex_unlock, pthread_mutex_t *mutex)
{
    if (locks_held == 0)
        FAIL("pthread_mutex_unlock was called by a thread that holds no mutex");
    int error = __real_pthread_mutex_unlock(mutex);
    locks_held--;
    gap();
    return error;
}

WRAP(pthread_cond_signal, pthread_cond_t *condition)
{
    check_allowed(condition, "pthread_cond_signal");
    return __real_pthread_cond_signal(condition);
}

WRAP(pthread_cond_broadcast, pthread_cond_t *condition)
{
    check_allowed(condition, "pthread_cond_broadcast");
    return __real_pthread_cond_broadcast(condition);
}

/* Whether a wait is to end without sleeping, and if so with what result. */
static bool cut_short(pthread_mutex_t *mutex, int *result)
{
    if (locks_held == 0)
        FAIL("a thread waits on a condition variable without holding the mutex");
    *result = 0;
    if (spurious_left > 0) {
        spurious_left--;
        return true;
    }
    if (!pending_rival)
        return false;
    __real_pthread_mutex_unlock(mutex);
    run_rival();
    __real_pthread_mutex_lock(mutex);
    *result = rival_wait_result;
    return true;
}

WRAP(pthread_cond_wait, pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    int ignored;
    if (cut_short(mutex, &ignored))
        return 0;
    int error = __real_pthread_cond_wait(condition, mutex);
    if (holding_woken) {
        __real_pthread_mutex_unlock(mutex);
        WAIT_UNTIL(!holding_woken);
        __real_pthread_mutex_lock(mutex);
    }
    return error;
}

/* The deadline may be on either clock. */
static void check_length(const struct timespec *until)
{
    time_t monotonic = (time_t)(test_now_ns() / 1000000000);
    if (short_waits_forbidden &&
        (labs(until->tv_sec - monotonic) < 60 || labs(until->tv_sec - time(NULL)) < 60))
        FAIL("the thread sleeps for a short while, to look again, and not until it is woken");
}

WRAP(pthread_cond_timedwait, pthread_cond_t *condition, pthread_mutex_t *mutex,
     const struct timespec *until)
{
    check_length(until);
    int result;
    if (cut_short(mutex, &result))
        return result;
    return __real_pthread_cond_timedwait(condition, mutex, until);
}

WRAP(pthread_cond_clockwait, pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
     const struct timespec *until)
{
    check_length(until);
    int result;
    if (cut_short(mutex, &result))
        return result;
    return __real_pthread_cond_clockwait(condition, mutex, clock, until);
}

static void read_wall_clock(void)
{
    if (wall_clock_forbidden)
        FAIL("the wait reads the wall clock, so setting that clock would change its length");
}

WRAP(clock_gettime, clockid_t clock, struct timespec *now)
{
    if (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)
        read_wall_clock();
    return __real_clock_gettime(clock, now);
}

WRAP(gettimeofday, struct timeval *now, void *zone)
{
    read_wall_clock();
    return __real_gettimeofday(now, zone);
}

WRAP(timespec_get, struct timespec *now, int base)
{
    read_wall_clock();
    return __real_timespec_get(now, base);
}

static __thread bool next_thread_is_watched;
static struct {
    void (*first)(void), (*then)(void);
    void *(*start)(void *);
} watched;

void around_next_thread(void (*first)(void), void (*then)(void))
{
    next_thread_is_watched = true;
    watched.first = first;
    watched.then = then;
}

static void *start_watched(void *arg)
{
    if (watched.first)
        watched.first();
    return watched.start(arg);
}

WRAP(pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
     void *arg)
{
    int error = fault_poll_call("pthread_create");
    if (error)
        return error;
    if (!next_thread_is_watched)
        return __real_pthread_create(thread, attributes, start, arg);
    next_thread_is_watched = false;
    watched.start = start;
    error = __real_pthread_create(thread, attributes, start_watched, arg);
    if (!error && watched.then)
        watched.then();
    return error;
}
