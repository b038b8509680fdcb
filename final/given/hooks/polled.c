/* Waits whose end no hook sees: for a thread to exit, for a spin lock, and for a lock on a file. A
 * task tries, and naps between tries. And sched_yield, with which programs wait in the same way. */
#include "mutex.h"

#include <sched.h>
#include <sys/file.h>

#include "helpers.h"

/* ---- Yielding. ---- */

int weft__sched_yield(const void *caller)
{
    if (!weft__parks_for_event(NULL, caller))
        return WEFT__LIBC(sched_yield)();
    /* With no other task to run, it is another thread that the caller waits for. */
    if (weft__is_idle(weft__here.worker))
        WEFT__LIBC(sched_yield)();
    weft_yield();
    return 0;
}

WEFT__HOOK int sched_yield(void)
{
    return weft__sched_yield(WEFT__CALLER);
}

/* ---- Spin locks. ---- */

/* A holder that is running lets go within this many tries. */
enum {
    SPINS = 100
};

static bool attempt_spin(weft__wait *wait)
{
    for (int i = 0; i < SPINS; i++) {
        if (WEFT__LIBC(pthread_spin_trylock)(wait->address) == 0)
            return true;
    }
    return false;
}

static WEFT__COLD int spin(pthread_spinlock_t *lock, const void *caller)
{
    if (!weft__parks_for_lock(lock, caller))
        return WEFT__LIBC(pthread_spin_lock)(lock);
    weft__wait wait = {(void *)lock, "pthread_spin_lock", WEFT__NO_TIMEOUT,
                       .attempt = attempt_spin};
    return weft__acquire_by_polling(&wait);
}

WEFT__HOOK int pthread_spin_lock(pthread_spinlock_t *lock)
{
    return WEFT__LIKELY(WEFT__LIBC(pthread_spin_trylock)(lock) == 0) ? 0 : spin(lock, WEFT__CALLER);
}

WEFT__HOOK int pthread_spin_trylock(pthread_spinlock_t *lock)
{
    int error = WEFT__LIBC(pthread_spin_trylock)(lock);
    if (error)
        weft__try_failed(lock, WEFT__CALLER);
    return error;
}

/* ---- Joining. ---- */

/* A thread that has exited has no CPU clock. Unlike pthread_tryjoin_np, asking for it does not make
 * ThreadSanitizer forget the thread. */
static bool has_exited(weft__wait *wait)
{
    clockid_t clock;
    return pthread_getcpuclockid(*(pthread_t *)wait->address, &clock) != 0;
}

static bool is_joinable(pthread_t thread)
{
    int saved = errno, state = PTHREAD_CREATE_JOINABLE;
    pthread_attr_t attributes;
    if (pthread_getattr_np(thread, &attributes) == 0) {
        pthread_attr_getdetachstate(&attributes, &state);
        pthread_attr_destroy(&attributes);
    }
    errno = saved;
    return state == PTHREAD_CREATE_JOINABLE && !pthread_equal(thread, pthread_self());
}

int weft__join(pthread_t thread, void **result, clockid_t clock, const struct timespec *time,
               const void *caller)
{
    weft__wait wait = {&thread, "pthread_join", .attempt = has_exited};
    if (weft__parks_for_event(NULL, caller) && weft__is_timeout(clock, time) &&
        !has_exited(&wait) && is_joinable(thread)) {
        wait.timeout = weft__timeout_at(clock, time);
        if (weft__acquire_by_polling(&wait))
            return ETIMEDOUT;
        time = NULL;
    }
    if (!time)
        return WEFT__LIBC(pthread_join)(thread, result);
    return clock == CLOCK_REALTIME ? WEFT__LIBC(pthread_timedjoin_np)(thread, result, time)
                                   : WEFT__LIBC(pthread_clockjoin_np)(thread, result, clock, time);
}

WEFT__HOOK int pthread_join(pthread_t thread, void **result)
{
    return weft__join(thread, result, CLOCK_REALTIME, NULL, WEFT__CALLER);
}

WEFT__HOOK int pthread_timedjoin_np(pthread_t thread, void **result, const struct timespec *time)
{
    return weft__join(thread, result, CLOCK_REALTIME, time, WEFT__CALLER);
}

WEFT__HOOK int pthread_clockjoin_np(pthread_t thread, void **result, clockid_t clock,
                                    const struct timespec *time)
{
    return weft__join(thread, result, clock, time, WEFT__CALLER);
}

/* ---- Locks on files. ---- */

/* Naps after a try has failed. False, with errno set, if the call is to fail instead. */
static bool nap_if_refused(weft__wait *wait)
{
    if (errno != EAGAIN)
        return false;
    int result = weft__nap(wait, true);
    errno = -result;
    return result == WEFT__LOOK_AGAIN;
}

WEFT__HOOK int flock(int fd, int operation)
{
    if ((operation & LOCK_NB) || !weft__parks_for_event(NULL, WEFT__CALLER))
        return WEFT__LIBC(flock)(fd, operation);
    int saved = errno;
    weft__wait wait = {
        .reason = "flock", .timeout = WEFT__NO_TIMEOUT, .polls = true, .interruptible = true};
    while (WEFT__LIBC(flock)(fd, operation | LOCK_NB)) {
        if (!nap_if_refused(&wait))
            return -1;
    }
    errno = saved;
    return 0;
}

typedef struct record_lock {
    int fd;
    struct flock *range;
    int result;
} record_lock;

static void lock_record(void *arg)
{
    record_lock *it = arg;
    it->result = WEFT__LIBC(fcntl)(it->fd, F_SETLKW, it->range);
}

int weft__wait_for_record_lock(int fd, int command, void *range)
{
    if (!weft__parks_for_event(NULL, NULL))
        return WEFT__LIBC(fcntl)(fd, command, range);
    int saved = errno;
    weft__wait wait = {
        .reason = "fcntl", .timeout = WEFT__NO_TIMEOUT, .polls = true, .interruptible = true};
    while (WEFT__LIBC(fcntl)(fd, command == F_SETLKW ? F_SETLK : F_OFD_SETLK, range)) {
        /* The kernel finds a deadlock between processes only if they really wait. */
        record_lock it = {fd, range, -1};
        if (command == F_SETLKW && errno == EAGAIN) {
            errno = saved;
            if (!weft__stack_is_shared() && weft__offload_alone(lock_record, &it, "fcntl") == 0)
                return it.result;
            errno = EAGAIN;
        }
        if (!nap_if_refused(&wait))
            return -1;
    }
    errno = saved;
    return 0;
}

WEFT__HOOK int lockf(int fd, int command, off_t length)
{
    if (command != F_LOCK)
        return WEFT__LIBC(lockf)(fd, command, length);
    struct flock range = {.l_type = F_WRLCK, .l_whence = SEEK_CUR, .l_len = length};
    return weft__wait_for_record_lock(fd, F_SETLKW, &range);
}

WEFT__HOOK int lockf64(int fd, int command, off64_t length)
{
    return lockf(fd, command, length);
}
