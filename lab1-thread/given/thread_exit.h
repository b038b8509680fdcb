/* Clean-up for what a thread keeps in thread-local storage. */
#ifndef WEFT__THREAD_EXIT_H
#define WEFT__THREAD_EXIT_H

/* Lives in thread-local storage, beside what it cleans up, and starts as zero. */
typedef struct weft__exit_hook {
    struct weft__exit_hook *next;
    void (*run)(void); /* NULL while not registered */
} weft__exit_hook;

/* Has run() called on this thread when it ends, or when it ends the process with exit(). Hooks run
 * last in, first out. Registering a hook again before it has run does nothing.
 * -EAGAIN or -ENOMEM if the thread library has no room for it. */
int weft__at_thread_exit(weft__exit_hook *hook, void (*run)(void));

#endif
