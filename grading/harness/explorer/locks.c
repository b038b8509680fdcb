// Locks, conditions and semaphores. A lock keeps its real state, and is only ever tried: while it
// is busy, the thread waits in the explorer until somebody has let go of it.
#include "explorer.h"

#include <semaphore.h>
#include <stdio.h>
#include <string.h>
#include <threads.h>

// Using an object reads it and destroying it writes it, so that the two race unless they are
// ordered.
static void use(place at, const volatile void *object, const char *deed, enum access access)
{
    explorer_step_of(strcmp(deed, "unlocks") == 0 ? MINOR : ORDINARY, at);
    atomics_publish_stores();
    struct event *event = trace_event(at, access == WRITE ? "destroys" : "does", deed);
    event->address = (uintptr_t)object;
    races_access(at, object, 1, access);
}

struct lock_kind {
    const char *taking, *awaited;
    int (*try)(void *lock); // 0, EBUSY or another error
};

static int acquire(place at, const struct lock_kind *kind, void *lock, int64_t deadline)
{
    use(at, lock, kind->taking, READ);
    int error;
    while ((error = kind->try(lock)) == EBUSY && deadline > explorer_now) {
        explorer_wait(&(struct wait){.what = kind->awaited, .object = lock, .deadline = deadline});
        races_access(at, lock, 1, READ);
    }
    if (error == EINVAL)
        explorer_fail("uses a destroyed lock", "The lock has been destroyed, or was never set up.");
    if (!error)
        races_acquire(lock);
    return error == EBUSY ? ETIMEDOUT : error;
}

static int try_acquire(place at, const struct lock_kind *kind, void *lock)
{
    int error = acquire(at, kind, lock, 0);
    return error == ETIMEDOUT || error == EDEADLK ? EBUSY : error;
}

static int acquire_until(place at, const struct lock_kind *kind, void *lock, clockid_t clock,
                         const struct timespec *time)
{
    return clock_is_valid(time) ? acquire(at, kind, lock, clock_deadline(clock, time)) : EINVAL;
}

static void release(const volatile void *lock)
{
    races_release(lock);
    explorer_wake((const void *)lock, MAX_THREADS);
    explorer_has_changed_something();
}

// Outside a schedule, libc does the work.
#define MODELLED(name, parameters, arguments, ...)                   \
    STAND_IN(int, name, UNPACK parameters)                           \
    {                                                                \
        return explorer_self ? (__VA_ARGS__) : REAL(name) arguments; \
    }
#define UNPACK(...) __VA_ARGS__
#define UNLOCKS(name, type, deed)                                                       \
    MODELLED(name, (type * lock), (lock), use(CALLER, lock, deed, READ), release(lock), \
             REAL(name)(lock))
#define DESTROYS(name, type) \
    MODELLED(name, (type * lock), (lock), use(CALLER, lock, "destroys it", WRITE), REAL(name)(lock))
// `name` has the forms name, try_name, timed_name and clock_name.
#define TAKES(name, try_name, timed_name, clock_name, type, kind, result)                 \
    MODELLED(name, (type * lock), (lock), result(acquire(CALLER, &(kind), lock, NEVER)))  \
    MODELLED(try_name, (type * lock), (lock), result(try_acquire(CALLER, &(kind), lock))) \
    MODELLED(timed_name, (type * lock, const struct timespec *time), (lock, time),        \
             result(acquire_until(CALLER, &(kind), lock, CLOCK_REALTIME, time)))          \
    MODELLED(clock_name, (type * lock, clockid_t clock, const struct timespec *time),     \
             (lock, clock, time), result(acquire_until(CALLER, &(kind), lock, clock, time)))

// A deadline in the past tries a lock, and still gives EDEADLK to an error-checking one's owner.
static const struct timespec long_ago;

static int try_mutex(void *lock)
{
    int error = REAL(pthread_mutex_timedlock)(lock, &long_ago);
    return error == ETIMEDOUT ? EBUSY : error;
}

static int try_reading(void *lock)
{
    return REAL(pthread_rwlock_tryrdlock)(lock);
}

static int try_writing(void *lock)
{
    return REAL(pthread_rwlock_trywrlock)(lock);
}

static int try_spin_lock(void *lock)
{
    return REAL(pthread_spin_trylock)(lock);
}

static int try_semaphore(void *semaphore)
{
    int saved_errno = errno, error = REAL(sem_trywait)(semaphore) == 0 ? 0 : EBUSY;
    errno = saved_errno;
    return error;
}

static const struct lock_kind mutex = {"locks", "a mutex", try_mutex};
static const struct lock_kind reader = {"locks to read", "a read-write lock", try_reading};
static const struct lock_kind writer = {"locks to write", "a read-write lock", try_writing};
static const struct lock_kind spin_lock = {"locks", "a spin lock", try_spin_lock};
static const struct lock_kind semaphore = {"takes a unit", "a semaphore", try_semaphore};

static int with_errno(int error)
{
    return (int)kernel_to_libc(error == EBUSY ? -EAGAIN : -error);
}

// NOLINTBEGIN(bugprone-macro-parentheses)
TAKES(pthread_mutex_lock, pthread_mutex_trylock, pthread_mutex_timedlock, pthread_mutex_clocklock,
      pthread_mutex_t, mutex, )
TAKES(pthread_rwlock_rdlock, pthread_rwlock_tryrdlock, pthread_rwlock_timedrdlock,
      pthread_rwlock_clockrdlock, pthread_rwlock_t, reader, )
TAKES(pthread_rwlock_wrlock, pthread_rwlock_trywrlock, pthread_rwlock_timedwrlock,
      pthread_rwlock_clockwrlock, pthread_rwlock_t, writer, )
TAKES(sem_wait, sem_trywait, sem_timedwait, sem_clockwait, sem_t, semaphore, with_errno)
MODELLED(pthread_spin_lock, (pthread_spinlock_t * lock), (lock),
         acquire(CALLER, &spin_lock, (void *)lock, NEVER))
MODELLED(pthread_spin_trylock, (pthread_spinlock_t * lock), (lock),
         try_acquire(CALLER, &spin_lock, (void *)lock))
UNLOCKS(pthread_mutex_unlock, pthread_mutex_t, "unlocks")
UNLOCKS(pthread_rwlock_unlock, pthread_rwlock_t, "unlocks")
UNLOCKS(pthread_spin_unlock, pthread_spinlock_t, "unlocks")
UNLOCKS(sem_post, sem_t, "posts")
DESTROYS(pthread_mutex_destroy, pthread_mutex_t)
DESTROYS(pthread_rwlock_destroy, pthread_rwlock_t)
DESTROYS(sem_destroy, sem_t)

// ---- Conditions ---------------------------------------------------------------------------------
// Nobody ever waits in the real one, which is left to remember its clock.

static clockid_t clock_of(const pthread_cond_t *condition)
{
    enum {
        GLIBC_MONOTONIC_BIT = 2
    };
    return condition->__data.__wrefs & GLIBC_MONOTONIC_BIT ? CLOCK_MONOTONIC : CLOCK_REALTIME;
}

static int wait_on(place at, pthread_cond_t *condition, pthread_mutex_t *lock, clockid_t clock,
                   const struct timespec *time)
{
    if (!clock_is_valid(time))
        return EINVAL;
    use(at, condition, "unlocks", READ);
    release(lock);
    REAL(pthread_mutex_unlock)(lock);
    struct wait wait = {.what = "a condition",
                        .object = condition,
                        .deadline = clock_deadline(clock, time),
                        .may_end_spuriously = true};
    bool is_signalled = explorer_wait(&wait);
    acquire(at, &mutex, lock, NEVER);
    return is_signalled ? 0 : ETIMEDOUT;
}

static int signal_to(place at, pthread_cond_t *condition, int most)
{
    use(at, condition, most == 1 ? "signals" : "broadcasts", READ);
    trace_event(at, "woke", "")->value = explorer_wake(condition, most);
    return 0;
}

MODELLED(pthread_cond_wait, (pthread_cond_t * condition, pthread_mutex_t *lock), (condition, lock),
         wait_on(CALLER, condition, lock, CLOCK_MONOTONIC, NULL))
MODELLED(pthread_cond_timedwait,
         (pthread_cond_t * condition, pthread_mutex_t *lock, const struct timespec *time),
         (condition, lock, time), wait_on(CALLER, condition, lock, clock_of(condition), time))
MODELLED(pthread_cond_clockwait,
         (pthread_cond_t * condition, pthread_mutex_t *lock, clockid_t clock,
          const struct timespec *time),
         (condition, lock, clock, time), wait_on(CALLER, condition, lock, clock, time))
MODELLED(pthread_cond_signal, (pthread_cond_t * condition), (condition),
         signal_to(CALLER, condition, 1))
MODELLED(pthread_cond_broadcast, (pthread_cond_t * condition), (condition),
         signal_to(CALLER, condition, MAX_THREADS))
DESTROYS(pthread_cond_destroy, pthread_cond_t)

// ---- C11's, which in glibc are the same objects -------------------------------------------------

static int c11(int error)
{
    return !error               ? thrd_success
           : error == EBUSY     ? thrd_busy
           : error == ETIMEDOUT ? thrd_timedout
                                : thrd_error;
}

MODELLED(mtx_lock, (mtx_t * lock), (lock), c11(acquire(CALLER, &mutex, lock, NEVER)))
MODELLED(mtx_trylock, (mtx_t * lock), (lock), c11(try_acquire(CALLER, &mutex, lock)))
MODELLED(mtx_timedlock, (mtx_t * lock, const struct timespec *time), (lock, time),
         c11(acquire_until(CALLER, &mutex, lock, CLOCK_REALTIME, time)))
UNLOCKS(mtx_unlock, mtx_t, "unlocks")
MODELLED(cnd_wait, (cnd_t * condition, mtx_t *lock), (condition, lock),
         c11(wait_on(CALLER, (void *)condition, (void *)lock, CLOCK_REALTIME, NULL)))
MODELLED(cnd_timedwait, (cnd_t * condition, mtx_t *lock, const struct timespec *time),
         (condition, lock, time),
         c11(wait_on(CALLER, (void *)condition, (void *)lock, CLOCK_REALTIME, time)))
MODELLED(cnd_signal, (cnd_t * condition), (condition), signal_to(CALLER, (void *)condition, 1))
MODELLED(cnd_broadcast, (cnd_t * condition), (condition),
         signal_to(CALLER, (void *)condition, MAX_THREADS))
// NOLINTEND(bugprone-macro-parentheses)

// ---- Once ---------------------------------------------------------------------------------------

static int run_once(place at, pthread_once_t *once, void (*function)(void))
{
    enum {
        GLIBC_IN_PROGRESS = 1
    };
    use(at, once, "runs once", READ);
    while (*once & GLIBC_IN_PROGRESS)
        explorer_wait(&(struct wait){.what = "pthread_once", .object = once, .deadline = NEVER});
    races_acquire(once);
    bool is_first = *once == PTHREAD_ONCE_INIT;
    REAL(pthread_once)(once, function);
    if (is_first)
        release(once);
    return 0;
}

MODELLED(pthread_once, (pthread_once_t * once, void (*function)(void)), (once, function),
         run_once(CALLER, once, function))

STAND_IN(void, call_once, once_flag *once, void (*function)(void))
{
    __interceptor_pthread_once((pthread_once_t *)once, function);
}

// ---- Those that order threads, and are not modelled ---------------------------------------------

STAND_IN(void, flockfile, FILE *file)
{
    if (explorer_self)
        explorer_give_up();
    REAL(flockfile)(file);
}

MODELLED(pthread_barrier_wait, (pthread_barrier_t * barrier), (barrier), explorer_give_up(), 0)
