// Explored tests: a short scenario, run under hundreds of schedules that the explorer chooses.
//
//     #include "explore.h"
//
//     static weft_sem sem;
//     static void post(void) { CHECK_OK(weft_sem_post(&sem)); }
//     static void take(void) { weft_sem_wait(&sem); }
//
//     EXPLORED_TEST(every_post_wakes_a_waiter)
//     {
//         CHECK_OK(weft_sem_init(&sem, 0));
//         EXPLORE_TOGETHER(take, take, post, post);
//         weft_sem_destroy(&sem);
//     }
//
// Only one thread runs at a time. The explorer may switch before any atomic operation, lock or
// system call, wake a waiter for no reason, or hide a store from other threads for a moment. Each
// schedule gets a fresh process, and fails on a check, a crash, a deadlock, a livelock, a data
// race, a use of freed memory or a leak. So a scenario needs few checks of its own: a plain
// variable that both threads touch is enough to test that a lock orders them.
//
// All of harness.h works here, apart from what looks at a kernel thread or forks. Its random
// numbers differ from one schedule to the next; draw them before starting a thread.
//
// Time is virtual. A deadline less than a second away may come at any moment. One that is further
// away comes only when every thread is waiting, and at no cost. Descriptors are real: use pipes and
// Unix sockets, which have no delays of their own. SO_RCVTIMEO is not modelled outside a task.
//
//     make grade TEST=name        the same schedules, and so the same verdict, every time
//     make explore LAB=n          many more of them
//     make debug TEST=name        the failing schedule in gdb
#ifndef EXPLORE_H
#define EXPLORE_H

#include "harness.h"

#include <limits.h>

enum {
    EXPLORE_SCHEDULES = 200 // for each test, unless it adds `.schedules = 500`
};

// As GRADED_TEST and TEST. In tests/, they go in files named explore_*.c, which are linked with
// none of the other files there but stand_ins.c, in which a stage can wrap later tasks' functions.
#define GRADED_EXPLORED_TEST(test_name, task_id, test_points, ...) \
    GRADED_TEST(test_name, task_id, test_points, __VA_ARGS__, .is_explored = true)
#define EXPLORED_TEST(test_name, ...) TEST(test_name, .is_explored = true, __VA_ARGS__)

// Runs each `void function(void)` on a thread of its own, and returns when all have ended.
#define EXPLORE_TOGETHER(...) explore_together(#__VA_ARGS__, (void (*[])(void)){__VA_ARGS__, NULL})
void explore_together(const char *names, void (*functions[])(void));

// One thread, with the name that heads its column in the story. At most 16 threads may ever start.
int explore_start(const char *name, void (*function)(void *arg), void *arg);
void explore_join(int thread);

// Returns once every other thread is waiting or has ended. No time need pass.
void explore_settle(void);

// A place at which to switch, in code that has no atomic operation, lock or system call.
void explore_switch_point(void);

// The calling thread gets the signal just before its nth atomic operation, lock or system call from
// now. An `nth` of 0 calls that off.
void explore_signal_at(unsigned nth, int signal);

// ---- Generated calls ---------------------------------------------------------------------------
// explore_calls() has two or three threads make random calls on one object. Then it makes the same
// calls one at a time on fresh objects, until some order gives the same results and the same final
// state. If none does, the calls were not atomic (not linearizable). This needs no model of the
// object, so it also finds mistakes that nobody thought of.

#define EXPLORE_WOULD_WAIT LONG_MIN

struct explore_call {
    const char *name;
    // `serial` is different in each call, from 1 up: use it as the item to push. The result must
    // not depend on an address or on the time.
    long (*run)(void *object, long serial);
    // Only for a call that may wait: the same, but gives EXPLORE_WOULD_WAIT instead of waiting.
    long (*without_waiting)(void *object, long serial);
};

#define EXPLORE_CALL(function)             \
    {                                      \
        .name = #function, .run = function \
    }
#define EXPLORE_WAITING_CALL(function, twin)                        \
    {                                                               \
        .name = #function, .run = function, .without_waiting = twin \
    }

struct explore_object {
    void *(*create)(unsigned variant); // any number: take the capacity or the like from it
    long (*destroy)(void *object);     // returns a number that sums up the state it was in
    void (*release)(void *object);     // ends at least one wait, if any call may wait
    struct explore_call calls[12];     // list a call twice to make it likelier
    // Usually a few calls are made before the threads begin. Not if they would use the object up.
    bool is_ready_as_created;
};

void explore_calls(const struct explore_object *object);

#endif
