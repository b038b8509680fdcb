/* The tasks that wait for a pthread lock, a condition, a semaphore or a futex, in one table that is
 * keyed by address. It is to tasks what the kernel's futex table is to threads, which go on waiting
 * there. It keeps nothing about an address that nobody waits for. */
#ifndef WEFT__WAIT_TABLE_H
#define WEFT__WAIT_TABLE_H

#include "libc.h"

#include "runtime/state.h"

/* When a wait ends, on the clock that the program chose. */
typedef struct weft__timeout {
    clockid_t clock;
    weft_time end;
} weft__timeout;

#define WEFT__NO_TIMEOUT ((weft__timeout){CLOCK_MONOTONIC, WEFT_NEVER})

typedef struct weft__wait {
    void *address;
    const char *reason; /* shown in dumps */
    weft__timeout timeout;
    /* Tries to do without waiting. No wake is lost between a failure and the wait. May be NULL. */
    bool (*attempt)(struct weft__wait *wait);
    /* Called once the task is in the table, before it parks. It must not wait. May be NULL. */
    void (*on_queued)(struct weft__wait *wait);
    uint32_t ignored_bits; /* a wake that has only these bits is not for this wait */
    /* What it waits for can happen where no hook sees it, such as in another process. So it naps,
     * for longer each time. */
    bool polls;
    unsigned naps;
    bool interruptible; /* a signal ends it with -EINTR, unless it has SA_RESTART and no timeout */
} weft__wait;

enum {
    WEFT__SUCCEEDED, /* the attempt did */
    WEFT__WOKEN,
    WEFT__LOOK_AGAIN /* a nap is over, or there was no memory for the wait */
};

/* For a task. Makes the attempt, and parks if that fails. Returns one of the above, -ETIMEDOUT or
 * -EINTR. Cancellation does not end it, because callers of these functions expect no failure. */
int weft__table_wait(weft__wait *wait);

/* The nap of a wait that polls, without the table. WEFT__LOOK_AGAIN, -ETIMEDOUT or an error of the
 * park, which -ECANCELED is only if the wait is `cancellable`. */
int weft__nap(weft__wait *wait, bool cancellable);

typedef struct weft__bucket {
    atomic_uint waiters;         /* in this bucket, or about to be */
    atomic_bool woken_by_signal; /* see weft__table_wake_bits */
    weft__mutex lock;
    weft__list queues; /* the first waiter for each address */
} weft__bucket;

enum {
    WEFT__BUCKET_BITS = 10
};

extern weft__bucket weft__buckets[1 << WEFT__BUCKET_BITS];

/* Fibonacci hashing. The four addresses in one int share a bucket. */
static inline weft__bucket *weft__bucket_of(const void *address)
{
    return &weft__buckets[((uintptr_t)address >> 2) * 0x9e3779b97f4a7c15 >>
                          (64 - WEFT__BUCKET_BITS)];
}

/* A waiter counts itself, then makes its attempt; a waker changes the lock with an atomic step,
 * then reads the count. At least one sees the other. On x86-64 those steps are fences already. */
static inline void weft__table_fence(void)
{
#ifdef __x86_64__
    atomic_signal_fence(memory_order_seq_cst);
#else
    atomic_thread_fence(memory_order_seq_cst);
#endif
}

static inline bool weft__may_have_waiters(const void *address)
{
    weft__table_fence();
    return WEFT__UNLIKELY(weft__bucket_of(address)->waiters);
}

/* Wakes up to `count` tasks, in the order they came, and returns how many. It does not read what
 * is at the address, which may have been freed. In a signal handler it returns 0, and the workers
 * soon wake every task in the bucket. */
int weft__table_wake_bits(const void *address, int count, uint32_t bits);

static inline int weft__table_wake(const void *address, int count)
{
    return weft__may_have_waiters(address) ? weft__table_wake_bits(address, count, UINT32_MAX) : 0;
}

/* The last few addresses for which tasks of this worker have been woken and have yet to run. */
typedef struct weft__recent_wakes {
    unsigned count;
    const void *addresses[4];
} weft__recent_wakes;

extern WEFT__THREAD_LOCAL weft__recent_wakes weft__woken_here;

/* On a worker's scheduling fiber: makes the wakes that signal handlers have asked for, if any. */
void weft__table_wake_for_handlers(weft__worker *worker);

/* Handlers can reach a worker from the first of these to the second. */
void weft__table_add_worker(weft__worker *worker);
void weft__table_remove_worker(weft__worker *worker);

/* Takes a deadlocked task out of the table, if it is there. */
void weft__table_abandon(weft__task *task);

/* The address that a parked task waits for, or NULL. */
const void *weft__table_address_of(const weft__task *task);

#endif
