/* Differential tests: two sides take turns, first as kernel threads and then as tasks. */
#ifndef GIVEN_SIDES_H
#define GIVEN_SIDES_H

#include <pthread.h>
#include <signal.h>
#include <sys/wait.h>

#include "given_support.h"

typedef struct arrangement {
    const char *name;
    unsigned workers; /* 0 for threads. Both sides are on the last one. */
    bool shared_stack, yields;
} arrangement;

static const arrangement arrangements[] = {
    {"on threads", 0, false, false},
    {"in tasks that sleep", 1, false, false},
    {"in tasks that yield, on the second worker", 2, false, true},
    {"in tasks that share a stack", 1, true, true},
};

static struct {
    const arrangement *arrangement;
    void (*body)(int side);
    atomic_int step;
} sides;

static inline void give_way(void)
{
    if (sides.arrangement->yields)
        weft_yield();
    else
        usleep(100);
}

/* Side 0 runs first. Each call lets the other side run up to its own next call, or to its end. */
static inline void pass_turn(void)
{
    for (int passed = ++sides.step; sides.step == passed;)
        give_way();
}

static inline void *run_side(void *side)
{
    while (side && sides.step == 0)
        give_way();
    sides.body(side != NULL);
    sides.step++;
    return NULL;
}

static inline void start_sides(void *unused)
{
    (void)unused;
    for (intptr_t side = 0; side < 2; side++) {
        weft_detach(SPAWN(run_side, boxed(side), .pinned = true,
                          .worker = sides.arrangement->workers - 1,
                          .shared_stack = sides.arrangement->shared_stack));
    }
}

/* `afterwards`, which may be NULL, is called when both sides of each arrangement have ended. */
static inline void run_sides(void (*body)(int side), void (*afterwards)(void))
{
    for (size_t i = 0; i < WEFT__LENGTH(arrangements); i++) {
        sides.arrangement = &arrangements[i];
        sides.body = body;
        sides.step = 0;
        test_note("%s", arrangements[i].name);
        if (arrangements[i].workers) {
            CHECK_OK(weft_run(arrangements[i].workers, start_sides, NULL));
        } else {
            pthread_t threads[2];
            for (intptr_t side = 0; side < 2; side++)
                CHECK_OK(pthread_create(&threads[side], NULL, run_side, boxed(side)));
            for (size_t side = 0; side < 2; side++)
                CHECK_OK(pthread_join(threads[side], NULL));
        }
        if (afterwards)
            afterwards();
    }
}

#define SIDES(name) static void name(__attribute__((unused)) int side)

/* A test of two sides that need nothing set up. */
#define TEST_SIDES(name)                  \
    SIDES(sides_of_##name);               \
    TEST(name)                            \
    {                                     \
        run_sides(sides_of_##name, NULL); \
    }                                     \
    SIDES(sides_of_##name)

static inline sigset_t only(int number)
{
    sigset_t set;
    sigemptyset(&set);
    sigaddset(&set, number);
    return set;
}

static inline void set_blocked(int number, bool blocked)
{
    sigset_t set = only(number);
    CHECK_OK(sigprocmask(blocked ? SIG_BLOCK : SIG_UNBLOCK, &set, NULL));
}

static inline bool is_blocked(int number)
{
    sigset_t mask;
    CHECK_OK(pthread_sigmask(SIG_BLOCK, NULL, &mask));
    return sigismember(&mask, number);
}

/* Ends a forked child. Through exec, because a leak check would blame it for its parent's memory.
 */
static inline _Noreturn void end_child(bool success)
{
    execl(success ? "/bin/true" : "/bin/false", "child", NULL);
    _exit(2);
}

static inline int status_of(pid_t child)
{
    int status;
    CHECK_GT(child, 0);
    CHECK_EQ(waitpid(child, &status, 0), child);
    return status;
}

#endif
