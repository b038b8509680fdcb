/* The part of task 1.5 that weft_thread_create calls. */
#ifndef WEFT__SIGNALS_H
#define WEFT__SIGNALS_H

#include <signal.h>

/* Adds every asynchronous signal (see weft_thread_options) to the calling thread's mask, and stores
 * the mask that it had before in *previous. */
void weft__block_async_signals(sigset_t *previous);

#endif
