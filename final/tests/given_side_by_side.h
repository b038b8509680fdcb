/* Differential tests: one case, written for threads, runs on threads and in every mix with tasks.
 * A call that blocks its worker makes the case hang, since the others then cannot go on. */
#ifndef GIVEN_SIDE_BY_SIDE_H
#define GIVEN_SIDE_BY_SIDE_H

#include <pthread.h>

#include "given_support.h"

/* Runs actor(0) to actor(count - 1) at once, in each arrangement in turn. `prepare` may be NULL.
 * What the actors share must be static, because some have a shared stack. */
void side_by_side(void (*prepare)(void), int count, void (*actor)(int me));

/* Actors keep in order by a step number, which starts at 0. Waiting for one takes no lock. */
void reach_step(int step);
void await_step(int step);

/* Long enough that another actor has usually begun to wait. No check depends on that. */
static inline void linger(void)
{
    usleep(1000);
}

struct timespec milliseconds_from_now(clockid_t clock, long milliseconds);
bool has_passed(clockid_t clock, const struct timespec *time);

/* A test whose body is the actor, with its number in `me`. */
#define SIDE_BY_SIDE(name, prepare, count)             \
    static void actor_of_##name(int me);               \
    TEST(name)                                         \
    {                                                  \
        side_by_side(prepare, count, actor_of_##name); \
    }                                                  \
    static void actor_of_##name(__attribute__((unused)) int me)

/* `call` uses `until`, gives `expected`, and not before that time. */
#define CHECK_TIMES_OUT(clock, call, expected)                   \
    do {                                                         \
        struct timespec until = milliseconds_from_now(clock, 2); \
        CHECK_EQ(call, expected);                                \
        CHECK(has_passed(clock, &until));                        \
    } while (0)

#define BAD_TIME (&(struct timespec){.tv_nsec = 1000000000})
#define LONG_AGO (&(struct timespec){.tv_sec = -1})

#endif
