/* Makes rare interleavings happen every time, by standing between your code and pthreads.
 * A call affects only the calling thread, unless it says otherwise. */
#ifndef INTERLEAVE_H
#define INTERLEAVE_H

#include <stddef.h>
#include <stdint.h>

/* A gap is a moment at which another thread could get in: just before a lock, just after an unlock,
 * inside a wait on a condition variable, or on either side of pthread_detach. This runs rival() in
 * the nth gap from now, counting from 1, or in the first wait if that comes sooner. The first
 * pthread_mutex_trylock before then finds the mutex busy. */
void rival_in_gap(unsigned nth, void (*rival)(void));

/* For a rival: makes the call that it interrupted run second() in its next wait. */
void rival_in_wait(void (*second)(void));

/* Runs the rival if it found no gap. Fails the test if no mutex was locked since rival_in_gap. */
void rival_finish(void);

/* Forgets the rival, if it found no gap. */
void rival_cancel(void);

/* More gaps than one call needs. */
enum {
    GAPS = 8
};

/* The next `count` waits on a condition variable return 0 at once, as POSIX lets them. */
void wake_spuriously(unsigned count);

/* Between these two, any thread that wakes from a wait is slow to get its mutex back. */
void hold_woken_threads(void);
void release_woken_threads(void);

/* The timed wait in which a rival runs reports that its time is up. */
void time_out_with_rival(void);

/* From now on, locking or signalling anything in these bytes fails the test. */
void forbid_memory(const void *start, size_t size);

/* From now on, the test fails if any thread calls usleep or the like, or sets a timed wait to end
 * within the next minute. */
void forbid_short_waits(void);

/* From now on, reading the wall clock fails the test. */
void forbid_wall_clock(void);

/* From now on the monotonic clock is a pretended one, which starts at `nanoseconds`. Each reading
 * takes a microsecond, and a timed wait does not sleep, but moves the clock on to its end, or
 * half way there if it wakes spuriously. */
void pretend_time(int64_t nanoseconds);

/* Every mutex and condition variable that any thread has initialised has been destroyed,
 * but for those from before excuse_undestroyed. */
void check_all_destroyed(void);
void excuse_undestroyed(void);

/* The next thread that is created runs first() before anything else, and its creator runs then()
 * before pthread_create returns. Either may be NULL. */
void around_next_thread(void (*first)(void), void (*then)(void));

#endif
