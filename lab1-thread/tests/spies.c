#include <pthread.h>
#include <stdatomic.h>

#include "harness.h"
#include "spies.h"

/* Declares the original and begins the definition of its stand-in. */
#define WRAP(name, ...)             \
    int __real_##name(__VA_ARGS__); \
    int __wrap_##name(__VA_ARGS__)

static atomic_int undestroyed;

void check_all_destroyed(void)
{
    if (undestroyed > 0)
        FAIL("a mutex or a condition variable was initialised and never destroyed");
}

void excuse_undestroyed(void)
{
    undestroyed = 0;
}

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

static __thread void (*next_first)(void);

static struct {
    void (*first)(void);
    void *(*start)(void *);
} watched;

void begin_next_thread_with(void (*first)(void))
{
    next_first = first;
}

static void *start_watched(void *arg)
{
    watched.first();
    return watched.start(arg);
}

WRAP(pthread_create, pthread_t *thread, const pthread_attr_t *attributes, void *(*start)(void *),
     void *arg)
{
    int error = fault_poll_call("pthread_create");
    if (error)
        return error;
    if (!next_first)
        return __real_pthread_create(thread, attributes, start, arg);
    watched.first = next_first;
    watched.start = start;
    next_first = NULL;
    return __real_pthread_create(thread, attributes, start_watched, arg);
}
