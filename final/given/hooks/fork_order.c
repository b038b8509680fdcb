/* A child runs the fork handlers in the order in which they were registered. If a library's came
 * before Weft's, it would run while the child still took itself for a worker, and a sleep in it
 * would run the parent's tasks. So whoever registers first, Weft's handlers go in ahead. */
#include "early.h"

#include "at_fork.h"

typedef void (*handler)(void);

/* pthread_atfork is linked into each library, and calls this. */
int __register_atfork(handler before, handler in_parent, handler in_child, void *library);

static bool constructed;

/* After this, an empty `environ` only means that the program has cleared it. */
__attribute__((constructor(101))) static void record_construction(void)
{
    constructed = true;
}

WEFT__UNCHECKED bool weft__caller_is_sanitizer(void)
{
    return !constructed && !environ;
}

/* Every sanitizer's runtime has this. Without one, an early caller is the program's own
 * .preinit_array, whose handlers are to come after Weft's like any others. */
extern void __sanitizer_set_report_path(const char *path)
    __attribute__((weak, visibility("default")));

/* Weft's constructors get here before the program can have a second thread that does. */
WEFT__UNCHECKED WEFT__HOOK int __register_atfork(handler before, handler in_parent,
                                                 handler in_child, void *library)
{
    static bool registered;
    __typeof__(&__register_atfork) libcs = WEFT__LIBC_EARLY(__register_atfork);
    /* A sanitizer must be ready in the child before any code that it checks. */
    if (!registered && !(__sanitizer_set_report_path && weft__caller_is_sanitizer())) {
        registered = true;
        libcs(weft__before_fork, weft__after_fork_in_parent, weft__after_fork_in_child, NULL);
    }
    return before == weft__before_fork ? 0 : libcs(before, in_parent, in_child, library);
}
