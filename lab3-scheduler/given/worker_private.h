/* What the given files of this stage need from each other. */
#ifndef WEFT__WORKER_PRIVATE_H
#define WEFT__WORKER_PRIVATE_H

#include "task.h"

/* poll.c: whether a task should hand over to the scheduling fiber, so that it can poll. */
WEFT__NOINLINE bool weft__poll_is_due(weft__worker *worker);

/* task.c: gives stacks to as many starved jobs as it can, and queues them. */
void weft__retry_starved(weft__worker *worker);

/* balance.c: called round a sleep. Begin says how long the worker may sleep. */
weft_time weft__watch_begin(weft__worker *worker);
void weft__watch_end(weft__worker *worker);

/* balance.c: called before a worker turns to something else, since it may have been the watcher. */
void weft__watch_hand_over(weft__worker *worker);

/* balance.c: calls the task's function and times it. It is for one task in this many. */
#define WEFT__SAMPLE_EVERY 61
WEFT__NOINLINE void weft__call_sample(weft__worker *worker, weft__task *task);

/* worker.c: the life of a worker's thread. */
void weft__worker_thread(void *worker);

#endif
