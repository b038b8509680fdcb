/* What the tests of single calls need to see of your use of pthreads. */
#ifndef SPIES_H
#define SPIES_H

/* Every mutex and condition variable that any thread has initialised has been destroyed,
 * but for those from before excuse_undestroyed. */
void check_all_destroyed(void);
void excuse_undestroyed(void);

/* The next thread that the caller creates runs first() before anything else. */
void begin_next_thread_with(void (*first)(void));

#endif
