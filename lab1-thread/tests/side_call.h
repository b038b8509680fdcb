/* A call made on a plain pthread, so that a test can watch it block. */
#ifndef SIDE_CALL_H
#define SIDE_CALL_H

#include <pthread.h>
#include <stdatomic.h>

#include "harness.h"

typedef struct side_call {
    int (*function)(void);
    pthread_t pthread;
    _Atomic pid_t id;
    atomic_bool returned;
    int result;
} side_call;

static inline void *side_call_main(void *arg)
{
    side_call *call = arg;
    call->id = test_thread_id();
    call->result = call->function();
    call->returned = true;
    return NULL;
}

static inline void side_start(side_call *call, int (*function)(void))
{
    *call = (side_call){.function = function};
    CHECK_OK(pthread_create(&call->pthread, NULL, side_call_main, call));
}

/* Waits for the call to return, and gives its result. */
static inline int side_finish(side_call *call)
{
    WAIT_UNTIL(call->returned);
    CHECK_OK(pthread_join(call->pthread, NULL));
    return call->result;
}

static inline int side_run(int (*function)(void))
{
    side_call call;
    side_start(&call, function);
    return side_finish(&call);
}

/* Starts the call and returns once it is asleep. */
static inline void side_block(side_call *call, int (*function)(void))
{
    side_start(call, function);
    WAIT_UNTIL(call->returned || (call->id && thread_is_asleep(call->id)));
    if (call->returned)
        FAIL("the call returned %d when it should have slept", call->result);
}

#endif
