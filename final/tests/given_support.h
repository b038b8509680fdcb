/* What the tests of final's given code share. */
#ifndef GIVEN_SUPPORT_H
#define GIVEN_SUPPORT_H

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

#include <weft/weft.h>

#include "handle.h"
#include "harness.h"

/* A test whose body is the first task of weft_run. */
#define TEST_ON(workers, name, ...)                        \
    static void body_of_##name(void);                      \
    static void task_of_##name(void *unused)               \
    {                                                      \
        (void)unused;                                      \
        body_of_##name();                                  \
    }                                                      \
    TEST(name, __VA_ARGS__)                                \
    {                                                      \
        CHECK_OK(weft_run(workers, task_of_##name, NULL)); \
    }                                                      \
    static void body_of_##name(void)

/* Defines a weft_task_fn, which need not use its `arg`. */
#define TASK(name) static void *name(__attribute__((unused)) void *arg)

/* Keeps a function in backtraces, if it does something after its last call. */
#if defined(__clang__)
#define VISIBLE __attribute__((noinline))
#else
#define VISIBLE __attribute__((noipa))
#endif

#define BRIEFLY (5 * WEFT_MILLISECOND)
#define IN_AN_HOUR weft_after(3600 * WEFT_SECOND)

static inline void *boxed(intptr_t number)
{
    return (void *)number;
}

/* SPAWN(fn, arg, .option = value, ...) */
#define SPAWN(fn, ...) SPAWN_WITH(fn, __VA_ARGS__, )
#define SPAWN_WITH(fn, arg, ...) spawn_checked(fn, arg, &(weft_task_options){__VA_ARGS__})

static inline weft_task *spawn_checked(weft_task_fn fn, void *arg, const weft_task_options *options)
{
    weft_task *task;
    CHECK_OK(weft_spawn(&task, fn, arg, options));
    return task;
}

static inline intptr_t joined(weft_task *task)
{
    void *result;
    CHECK_OK(weft_join(task, &result));
    return (intptr_t)result;
}

/* Returns the task once it waits. It may be on any worker. */
static inline weft_task *parked(weft_task *task)
{
    for (;; weft_sleep(0)) {
        weft__lock(&task->lock);
        bool ended = task->ended, waits = task->waiter && task->waiter->ticket;
        weft__unlock(&task->lock);
        if (ended)
            FAIL("the task ended with %td instead of waiting", (intptr_t)task->result);
        if (waits)
            return task;
    }
}

static inline weft_chan *chan_of(size_t capacity)
{
    weft_chan *chan;
    CHECK_OK(weft_chan_create(&chan, capacity));
    return chan;
}

/* Tasks. The first gives the value, or the error. */
static inline void *receive_from(void *chan)
{
    void *value;
    int error = weft_chan_recv(chan, &value);
    return error ? boxed(error) : value;
}

static inline void *wait_for_ever(void *unused)
{
    (void)unused;
    weft_park_prepare();
    return boxed(weft_park("for ever"));
}

static inline void *give_back(void *arg)
{
    return arg;
}

static inline void cancel_and_join(weft_task *task)
{
    weft_cancel(task);
    CHECK_EQ(joined(task), -ECANCELED);
}

/* The start of a file, until the next call. */
static inline const char *text_of(int fd)
{
    static char text[1 << 20];
    ssize_t size = pread(fd, text, sizeof text - 1, 0);
    CHECK_GE(size, 0);
    text[size] = '\0';
    return text;
}

static inline size_t occurrences(const char *text, const char *part)
{
    size_t count = 0;
    for (; (text = strstr(text, part)); text++)
        count++;
    return count;
}

/* From now on, text_of(STDERR_FILENO) is what has been written there. */
static inline void capture_stderr(void)
{
    int fd = memfd_create("stderr", 0);
    CHECK_EQ(syscall(SYS_dup3, fd, STDERR_FILENO, 0), STDERR_FILENO);
    syscall(SYS_close, fd);
}

static inline bool under_any_tool(void)
{
    return scaled(0, 1);
}

#endif
