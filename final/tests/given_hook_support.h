// For the tests of what has no counterpart on threads.
#ifndef GIVEN_HOOK_SUPPORT_H
#define GIVEN_HOOK_SUPPORT_H

#include "call.h"

#include "given_parity_case.h"
#include "hooks/handlers.h"

// A test whose body is the first task of one worker.
#define TASK_TEST(name)                    \
    static void task_##name(void *unused); \
    TEST(given_##name)                     \
    {                                      \
        parity_run_tasks(1, task_##name);  \
        parity_close_kept();               \
    }                                      \
    static void task_##name(void *unused MAYBE_UNUSED)

// Makes the hooks call `function` in place of libc's `name`.
#define REPLACE_LIBC(name, function) \
    weft__libc_replace(#name, (void *)(__typeof__(&name)){function})

#define SLEEP_UNTIL(condition) \
    while (!(condition))       \
    usleep(200)

static inline void cancel_wait(void *arg)
{
    weft__waiter *waiter = arg;
    CHECK_OK(weft_wake((weft_token){waiter, waiter->ticket}, -ECANCELED));
}

// The calling task's next park gives -ECANCELED.
static inline void cancel_next_wait(void)
{
    CHECK_OK(weft_go(cancel_wait, &weft__here.task->waiter));
}

#endif
