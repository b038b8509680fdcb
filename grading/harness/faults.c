// Injected failures. The linker's --wrap=NAME sends calls of NAME to __wrap_NAME, and calls of
// __real_NAME to the original. The wrappers are weak, so that a stage's tests can replace one.
#include "internal.h"

#include <pthread.h>
#include <sched.h>
#include <string.h>
#include <sys/mman.h>
#include <ucontext.h>

// One row a function: how it fails, its result type, its name, its parameters and its arguments.
// clang-format off
#define ALLOCATORS(X)                                                                             \
    X(SETS_ERRNO(NULL), void *, malloc, (size_t a), (a))                                          \
    X(SETS_ERRNO(NULL), void *, calloc, (size_t a, size_t b), (a, b))                             \
    X(SETS_ERRNO(NULL), void *, realloc, (void *a, size_t b), (a, b))                             \
    X(SETS_ERRNO(NULL), void *, reallocarray, (void *a, size_t b, size_t c), (a, b, c))           \
    X(SETS_ERRNO(NULL), void *, memalign, (size_t a, size_t b), (a, b))                           \
    X(SETS_ERRNO(NULL), void *, aligned_alloc, (size_t a, size_t b), (a, b))                      \
    X(SETS_ERRNO(NULL), char *, strdup, (const char *a), (a))                                     \
    X(SETS_ERRNO(NULL), char *, strndup, (const char *a, size_t b), (a, b))                       \
    X(error, int, posix_memalign, (void **a, size_t b, size_t c), (a, b, c))

#define CALLS(X)                                                                                  \
    X(error, int, pthread_create, (void *a, void *b, void *(*c)(void *), void *d), (a, b, c, d))  \
    X(error, int, pthread_mutex_init, (void *a, void *b), (a, b))                                 \
    X(error, int, pthread_cond_init, (void *a, void *b), (a, b))                                  \
    X(error, int, pthread_condattr_init, (void *a), (a))                                          \
    X(error, int, pthread_condattr_setclock, (void *a, clockid_t b), (a, b))                      \
    X(error, int, pthread_attr_init, (void *a), (a))                                              \
    X(error, int, pthread_attr_setstacksize, (void *a, size_t b), (a, b))                         \
    X(error, int, pthread_attr_setdetachstate, (void *a, int b), (a, b))                          \
    X(error, int, pthread_attr_setaffinity_np, (void *a, size_t b, void *c), (a, b, c))           \
    X(error, int, pthread_attr_setsigmask_np, (void *a, void *b), (a, b))                         \
    X(error, int, pthread_setaffinity_np, (pthread_t a, size_t b, void *c), (a, b, c))            \
    X(error, int, pthread_getaffinity_np, (pthread_t a, size_t b, void *c), (a, b, c))            \
    X(error, int, pthread_setname_np, (pthread_t a, const char *b), (a, b))                       \
    X(error, int, pthread_sigmask, (int a, void *b, void *c), (a, b, c))                          \
    X(error, int, pthread_key_create, (void *a, void (*b)(void *)), (a, b))                       \
    X(error, int, pthread_setspecific, (pthread_key_t a, void *b), (a, b))                        \
    X(SETS_ERRNO(-1), int, sched_setaffinity, (pid_t a, size_t b, void *c), (a, b, c))            \
    X(SETS_ERRNO(-1), int, sched_getaffinity, (pid_t a, size_t b, void *c), (a, b, c))            \
    X(SETS_ERRNO(MAP_FAILED), void *, mmap, (void *a, size_t b, int c, int d, int e, off_t f),    \
      (a, b, c, d, e, f))                                                                         \
    X(SETS_ERRNO(-1), int, munmap, (void *a, size_t b), (a, b))                                   \
    X(SETS_ERRNO(-1), int, mprotect, (void *a, size_t b, int c), (a, b, c))                       \
    X(SETS_ERRNO(-1), int, madvise, (void *a, size_t b, int c), (a, b, c))                        \
    X(SETS_ERRNO(-1), int, sigaltstack, (void *a, void *b), (a, b))                               \
    X(SETS_ERRNO(-1), int, getcontext, (void *a), (a))
// clang-format on

#define SETS_ERRNO(result) (errno = error, result)

// One thing that can be made to fail.
struct point {
    atomic_ulong calls;
    atomic_ulong failing_call; // the value of `calls` that fails, or FAULT_EVERY
    atomic_int error;          // 0 while disarmed
};

#define AS_INDEX(failure, type, name, parameters, arguments) POINT_##name,
#define AS_NAME(failure, type, name, parameters, arguments) #name,

enum {
    SYSCALL_LIMIT = 1024
};
enum {
    CALLS(AS_INDEX) POINT_sigaction,
    POINT_ALLOC,
    POINT_SYSCALLS
};

static const char *const call_names[POINT_ALLOC] = {CALLS(AS_NAME) "sigaction"};
static struct point points[POINT_SYSCALLS + SYSCALL_LIMIT];
static atomic_uint fired;

static struct point *call_point(const char *function)
{
    for (int i = 0; i < POINT_ALLOC; i++)
        if (strcmp(call_names[i], function) == 0)
            return &points[i];
    FAIL("the harness does not wrap %s", function);
}

static struct point *syscall_point(long number)
{
    if (number < 0 || number >= SYSCALL_LIMIT)
        FAIL("%ld is not a system call's number", number);
    return &points[POINT_SYSCALLS + number];
}

static void arm(struct point *point, unsigned nth, int error)
{
    if (error <= 0)
        FAIL("a fault needs a positive errno value, not %d", error);
    point->error = 0;
    point->failing_call = nth == FAULT_EVERY ? FAULT_EVERY : point->calls + nth;
    point->error = error;
}

static int poll_point(struct point *point)
{
    unsigned long call = ++point->calls;
    int error = point->error;
    if (!error || (point->failing_call != FAULT_EVERY && point->failing_call != call))
        return 0;
    fired++;
    return error;
}

void fault_alloc(unsigned nth)
{
    arm(&points[POINT_ALLOC], nth, ENOMEM);
}

void fault_call(const char *function, unsigned nth, int error)
{
    arm(call_point(function), nth, error);
}

void fault_syscall(long number, unsigned nth, int error)
{
    arm(syscall_point(number), nth, error);
}

unsigned fault_fired(void)
{
    return fired;
}

unsigned fault_clear(void)
{
    for (size_t i = 0; i < sizeof points / sizeof *points; i++)
        if (points[i].error)
            points[i].error = 0;
    return atomic_exchange(&fired, 0);
}

void harness_reset_counts(void)
{
    for (size_t i = 0; i < sizeof points / sizeof *points; i++)
        points[i].calls = 0;
}

unsigned long count_allocs(void)
{
    return points[POINT_ALLOC].calls;
}

unsigned long count_calls(const char *function)
{
    return call_point(function)->calls;
}

unsigned long count_syscalls(long number)
{
    return syscall_point(number)->calls;
}

int fault_poll_call(const char *function)
{
    return poll_point(call_point(function));
}

int fault_poll_syscall(long number)
{
    return poll_point(syscall_point(number));
}

// The real call is a tail call, so that getcontext saves its caller's frame and not the wrapper's.
#define WRAPPER(point, failure, type, name, parameters, arguments) \
    type __real_##name parameters;                                 \
    __attribute__((weak)) type __wrap_##name parameters            \
    {                                                              \
        int error = poll_point(&points[point]);                    \
        if (error)                                                 \
            return failure;                                        \
        return __real_##name arguments;                            \
    }
#define WRAP_ALLOCATOR(...) WRAPPER(POINT_ALLOC, __VA_ARGS__)
#define WRAP_CALL(failure, type, name, ...) WRAPPER(POINT_##name, failure, type, name, __VA_ARGS__)

ALLOCATORS(WRAP_ALLOCATOR)
CALLS(WRAP_CALL)

__attribute__((weak)) int __wrap_sigaction(int number, const struct sigaction *action,
                                           struct sigaction *old)
{
    int error = poll_point(&points[POINT_sigaction]);
    return error ? SETS_ERRNO(-1) : harness_sigaction(number, action, old);
}

long __real_weft__syscall(long number, long a, long b, long c, long d, long e, long f);

__attribute__((weak)) long __wrap_weft__syscall(long number, long a, long b, long c, long d, long e,
                                                long f)
{
    int error = number >= 0 && number < SYSCALL_LIMIT ? fault_poll_syscall(number) : 0;
    return error ? -error : __real_weft__syscall(number, a, b, c, d, e, f);
}
