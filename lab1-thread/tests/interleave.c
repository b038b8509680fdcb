#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

#include "harness.h"
#include "interleave.h"
#include "util.h"

static __thread void (*pending_rival)(void);
static __thread unsigned gaps_left, locks_held, locks_taken, spurious_left;
static __thread int rival_wait_result;
static __thread uintptr_t forbidden_start, forbidden_end;
static __thread bool wall_clock_forbidden, trylock_refused;
static __thread weft_time pretended_now; /* 0 while the clock is real */
static atomic_int undestroyed;
static atomic_bool holding_woken, short_waits_forbidden;

void rival_in_gap(unsigned nth, void (*rival)(void))
{
    test_note("another thread gets in at gap %u (see tests/interleave.h)", nth);
    pending_rival = rival;
    gaps_left = nth;
    locks_taken = 0;
    trylock_refused = false;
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
    if (locks_taken == 0 && trylock_refused)
        FAIL("the call gave up only because another thread held the mutex for a moment");
    if (locks_taken == 0)
        FAIL("the call changed shared state without locking a mutex");
    if (pending_rival)
        run_rival();
}

void rival_cancel(void)
{
    pending_rival = NULL;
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

void pretend_time(int64_t nanoseconds)
{
    pretended_now = nanoseconds;
}

void check_all_destroyed(void)
{
    if (undestroyed > 0)
        FAIL("a mutex or a condition variable was initialised and never destroyed");
}

void excuse_undestroyed(void)
{
    undestroyed = 0;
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

/* Relaxed, or ThreadSanitizer would take the count for a lock that orders the threads. */
static int count_undestroyed(int change, int error)
{
    if (!error)
        atomic_fetch_add_explicit(&undestroyed, change, memory_order_relaxed);
    return error;
}

WRAP(pthread_mutex_init, pthread_mutex_t *mutex, const pthread_mutexattr_t *attributes)
{
    int error = fault_poll_call("pthread_mutex_init");
    return error ? error : count_undestroyed(1, __real_pthread_mutex_init(mutex, attributes));
}

WRAP(pthread_cond_init, pthread_cond_t *condition, const pthread_condattr_t *attributes)
{
    int error = fault_poll_call("pthread_cond_init");
    return error ? error : count_undestroyed(1, __real_pthread_cond_init(condition, attributes));
}

WRAP(pthread_mutex_destroy, pthread_mutex_t *mutex)
{
    return count_undestroyed(-1, __real_pthread_mutex_destroy(mutex));
}

WRAP(pthread_cond_destroy, pthread_cond_t *condition)
{
    return count_undestroyed(-1, __real_pthread_cond_destroy(condition));
}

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
    if (pending_rival && !trylock_refused) {
        trylock_refused = true;
        return EBUSY;
    }
    int error = __real_pthread_mutex_trylock(mutex);
    locks_held += !error;
    locks_taken += !error;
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

static int woken(pthread_mutex_t *mutex, int error)
{
    if (holding_woken) {
        __real_pthread_mutex_unlock(mutex);
        WAIT_UNTIL(!holding_woken);
        __real_pthread_mutex_lock(mutex);
    }
    return error;
}

WRAP(pthread_cond_wait, pthread_cond_t *condition, pthread_mutex_t *mutex)
{
    int ignored;
    if (cut_short(mutex, &ignored))
        return 0;
    return woken(mutex, __real_pthread_cond_wait(condition, mutex));
}

static void short_wait(void)
{
    if (short_waits_forbidden)
        FAIL("the thread sleeps for a short while, to look again, and not until it is woken");
}

int __real_clock_gettime(clockid_t clock, struct timespec *now);

static bool is_soon(weft_time time, clockid_t clock)
{
    struct timespec reading;
    __real_clock_gettime(clock, &reading);
    weft_time now = weft__from_seconds(reading.tv_sec, reading.tv_nsec);
    return time > now && time - now < 60 * WEFT_SECOND;
}

/* As cut_short, for a deadline that may be on either clock. */
static bool cut_short_until(pthread_mutex_t *mutex, const struct timespec *until, int *result)
{
    weft_time end = until->tv_sec < 0 ? 0 : weft__from_seconds(until->tv_sec, until->tv_nsec);
    if (is_soon(end, CLOCK_MONOTONIC) || is_soon(end, CLOCK_REALTIME))
        short_wait();
    bool early = cut_short(mutex, result);
    if (!pretended_now)
        return early;
    if (end > pretended_now)
        pretended_now += (end - pretended_now) / (early ? 2 : 1);
    *result = early ? 0 : ETIMEDOUT;
    return true;
}

WRAP(pthread_cond_timedwait, pthread_cond_t *condition, pthread_mutex_t *mutex,
     const struct timespec *until)
{
    int result;
    if (cut_short_until(mutex, until, &result))
        return result;
    return woken(mutex, __real_pthread_cond_timedwait(condition, mutex, until));
}

WRAP(pthread_cond_clockwait, pthread_cond_t *condition, pthread_mutex_t *mutex, clockid_t clock,
     const struct timespec *until)
{
    int result;
    if (cut_short_until(mutex, until, &result))
        return result;
    return woken(mutex, __real_pthread_cond_clockwait(condition, mutex, clock, until));
}

WRAP(usleep, useconds_t length)
{
    short_wait();
    return __real_usleep(length);
}

WRAP(nanosleep, const struct timespec *length, struct timespec *left)
{
    short_wait();
    return __real_nanosleep(length, left);
}

WRAP(clock_nanosleep, clockid_t clock, int flags, const struct timespec *length,
     struct timespec *left)
{
    short_wait();
    return __real_clock_nanosleep(clock, flags, length, left);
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
    else if (pretended_now) {
        *now = weft__to_timespec(pretended_now);
        pretended_now = weft__time_add(pretended_now, WEFT_MICROSECOND);
        return 0;
    }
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

WRAP(pthread_detach, pthread_t thread)
{
    gap();
    int error = __real_pthread_detach(thread);
    gap();
    return error;
}

static __thread struct watch {
    void (*first)(void), (*then)(void);
    void *(*start)(void *);
    void *arg;
} * next_watch;

void around_next_thread(void (*first)(void), void (*then)(void))
{
    next_watch = malloc(sizeof *next_watch);
    CHECK_NOT_NULL(next_watch);
    *next_watch = (struct watch){.first = first, .then = then};
}

static void *start_watched(void *arg)
{
    struct watch watch = *(struct watch *)arg;
    free(arg);
    if (watch.first)
        watch.first();
    return watch.start(watch.arg);
}

WRAP(pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
     void *arg)
{
    int error = fault_poll_call("pthread_create");
    if (error)
        return error;
    struct watch *watch = next_watch;
    if (!watch)
        return __real_pthread_create(thread, attributes, start, arg);
    next_watch = NULL;
    watch->start = start;
    watch->arg = arg;
    void (*then)(void) = watch->then;
    error = __real_pthread_create(thread, attributes, start_watched, watch);
    if (!error && then)
        then();
    return error;
}
