/* Lets a test of an early task stand in for functions that belong to a later one. */
#ifndef STAND_INS_H
#define STAND_INS_H

#include "worker.h"

/* Set these before any worker runs. NULL or false leaves the real function in place. */
extern struct stand_ins {
    void (*work)(weft__worker *worker);
    void (*sleep)(weft__worker *worker, weft_time deadline);
    bool (*tickle)(weft__worker *worker);
    bool (*steal)(weft__worker *thief);
    weft_time (*tidy)(weft__worker *worker);
    atomic_bool no_stacks;
    bool no_threads, no_stop;
} stand_ins;

/* Frees a scheduler whose queues are empty, and whose threads need no telling to end. */
static inline void destroy_without_stop(weft_scheduler *scheduler)
{
    stand_ins.no_stop = true;
    weft_scheduler_destroy(scheduler);
    stand_ins.no_stop = false;
}

#endif
