/* Locks that nobody else wants, for a program with the hooks and for one without. A case's size is
 * the number of threads in the process. */
#ifndef UNCONTENDED_H
#define UNCONTENDED_H

#include <pthread.h>
#include <semaphore.h>
#include <unistd.h>

#include "bench.h"

/* Each program defines this. It returns what `loop` does. */
static double measure(double (*loop)(void));

static void *stay(void *unused)
{
    for (;;)
        pause();
    return unused;
}

#define LOCK_CASE(name, set_up, step)                            \
    static double name##_loop(void)                              \
    {                                                            \
        MUST((set_up) == 0);                                     \
        int64_t start = now_ns();                                \
        for (long i = 0; i < SWITCHES; i++)                      \
            MUST((step) == 0);                                   \
        return ns_each(start, SWITCHES);                         \
    }                                                            \
    static double name##_case(long threads, unsigned unused)     \
    {                                                            \
        (void)unused;                                            \
        for (pthread_t other; threads > 1; threads--)            \
            MUST(pthread_create(&other, NULL, stay, NULL) == 0); \
        return measure(name##_loop);                             \
    }

static pthread_mutex_t mutex;
static pthread_rwlock_t rwlock = PTHREAD_RWLOCK_INITIALIZER;
static pthread_spinlock_t spin;
static pthread_cond_t cond = PTHREAD_COND_INITIALIZER;
static pthread_once_t once = PTHREAD_ONCE_INIT;
static sem_t semaphore;

static int make_mutex(int type, int robustness)
{
    pthread_mutexattr_t attributes;
    return pthread_mutexattr_init(&attributes) || pthread_mutexattr_settype(&attributes, type) ||
           pthread_mutexattr_setrobust(&attributes, robustness) ||
           pthread_mutex_init(&mutex, &attributes);
}

static void do_nothing(void)
{
}

#define LOCK_AND_UNLOCK (pthread_mutex_lock(&mutex) || pthread_mutex_unlock(&mutex))

LOCK_CASE(mutex, pthread_mutex_init(&mutex, NULL), LOCK_AND_UNLOCK)
LOCK_CASE(recursive, make_mutex(PTHREAD_MUTEX_RECURSIVE, PTHREAD_MUTEX_STALLED), LOCK_AND_UNLOCK)
LOCK_CASE(robust, make_mutex(PTHREAD_MUTEX_NORMAL, PTHREAD_MUTEX_ROBUST), LOCK_AND_UNLOCK)
LOCK_CASE(read, 0, pthread_rwlock_rdlock(&rwlock) || pthread_rwlock_unlock(&rwlock))
LOCK_CASE(write, 0, pthread_rwlock_wrlock(&rwlock) || pthread_rwlock_unlock(&rwlock))
LOCK_CASE(spin, pthread_spin_init(&spin, 0), pthread_spin_lock(&spin) || pthread_spin_unlock(&spin))
LOCK_CASE(stream, 0, (flockfile(stdin), funlockfile(stdin), 0))
LOCK_CASE(semaphore, sem_init(&semaphore, 0, 1), sem_wait(&semaphore) || sem_post(&semaphore))
LOCK_CASE(signal, 0, pthread_cond_signal(&cond))
LOCK_CASE(once, 0, pthread_once(&once, do_nothing))

static const struct bench_case lock_cases[] = {
    {"mutex", mutex_case},
    {"recursive", recursive_case},
    {"robust", robust_case},
    {"read", read_case},
    {"write", write_case},
    {"spin", spin_case},
    {"stream", stream_case},
    {"semaphore", semaphore_case},
    {"signal", signal_case},
    {"once", once_case},
    {0},
};

#endif
