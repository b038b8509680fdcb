/* Random numbers, and calls that fail at random. soak.mk has the linker send them here. */
#include "libc.h"

#include <linux/futex.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "soak.h"

/* Relaxed throughout, or ThreadSanitizer would take every allocation for synchronisation. */
static _Atomic uint64_t next_seed;
static atomic_uint rarity;
static __thread uint64_t state;

void seed_chance(uint64_t seed)
{
    next_seed = seed << 8;
    state = 0;
}

unsigned below(unsigned bound)
{
    if (!state)
        state = (atomic_fetch_add_explicit(&next_seed, 1, memory_order_relaxed) + 1) *
                0x9e3779b97f4a7c15;
    state = state * 6364136223846793005U + 1442695040888963407U;
    return (unsigned)(((state >> 32) * bound) >> 32);
}

void fail_one_in(unsigned calls)
{
    rarity = calls;
}

static bool fails(void)
{
    unsigned calls = atomic_load_explicit(&rarity, memory_order_relaxed);
    if (!calls || !one_in(calls))
        return false;
    atomic_fetch_add_explicit(&totals.faults, 1, memory_order_relaxed);
    return true;
}

#define FALLIBLE(type, name, failure, parameters, arguments)  \
    type __real_##name parameters;                            \
    type __wrap_##name parameters                             \
    {                                                         \
        return fails() ? (failure) : __real_##name arguments; \
    }

#define NO_MEMORY(result) (errno = ENOMEM, result)

// clang-format off
FALLIBLE(void *, malloc, NO_MEMORY(NULL), (size_t a), (a))
FALLIBLE(void *, calloc, NO_MEMORY(NULL), (size_t a, size_t b), (a, b))
FALLIBLE(void *, realloc, NO_MEMORY(NULL), (void *a, size_t b), (a, b))
FALLIBLE(void *, aligned_alloc, NO_MEMORY(NULL), (size_t a, size_t b), (a, b))
FALLIBLE(int, madvise, NO_MEMORY(-1), (void *a, size_t b, int c), (a, b, c))
FALLIBLE(int, pthread_create, EAGAIN, (void *a, void *b, void *(*c)(void *), void *d), (a, b, c, d))
FALLIBLE(void *, mmap, NO_MEMORY(MAP_FAILED), (void *a, size_t b, int c, int d, int e, off_t f),
         (a, b, c, d, e, f))
// clang-format on

void *allocate(size_t size)
{
    void *block = __real_calloc(1, size);
    REQUIRE(block);
    return block;
}

/* How the kernel could really refuse this call, or 0. */
static int possible_error(long number, long second_argument)
{
    switch (number) {
    case SYS_epoll_ctl:
        return second_argument == EPOLL_CTL_ADD ? ENOMEM : 0;
    case SYS_futex:
        return second_argument == FUTEX_WAIT_PRIVATE ? EINTR : 0;
#ifdef SYS_epoll_wait
    case SYS_epoll_wait:
#endif
    case SYS_epoll_pwait:
        return EINTR;
    case SYS_epoll_create1:
    case SYS_eventfd2:
    case SYS_timerfd_create:
    case SYS_pipe2:
    case SYS_openat:
        return EMFILE;
    case SYS_timer_create:
        return EAGAIN;
    default:
        return 0;
    }
}

long __real_weft__syscall(long number, long a, long b, long c, long d, long e, long f);

long __wrap_weft__syscall(long number, long a, long b, long c, long d, long e, long f)
{
    int error = possible_error(number, b);
    return error && fails() ? -error : __real_weft__syscall(number, a, b, c, d, e, f);
}

/* The hooks reach these two through their table. */
static __typeof__(&recvfrom) libcs_recvfrom;
static __typeof__(&sendto) libcs_sendto;

static ssize_t fallible_recvfrom(int fd, void *buffer, size_t size, int flags,
                                 struct sockaddr *address, socklen_t *room)
{
    return fails() ? NO_MEMORY(-1) : libcs_recvfrom(fd, buffer, size, flags, address, room);
}

static ssize_t fallible_sendto(int fd, const void *buffer, size_t size, int flags,
                               const struct sockaddr *address, socklen_t address_size)
{
    return fails() ? NO_MEMORY(-1) : libcs_sendto(fd, buffer, size, flags, address, address_size);
}

void make_transfers_fallible(void)
{
    libcs_recvfrom = WEFT__LIBC(recvfrom);
    libcs_sendto = WEFT__LIBC(sendto);
    weft__libc_replace("recvfrom", (void *)fallible_recvfrom);
    weft__libc_replace("sendto", (void *)fallible_sendto);
}
