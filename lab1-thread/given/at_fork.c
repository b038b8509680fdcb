#include <pthread.h>

#include "at_fork.h"
#include "util.h"

enum {
    BEFORE,
    IN_PARENT,
    IN_CHILD,
    MOMENTS
};

static void (*handlers[24][MOMENTS])(void);
static size_t count;

void weft__at_fork(void (*before)(void), void (*in_parent)(void), void (*in_child)(void))
{
    if (count == WEFT__LENGTH(handlers))
        weft__panic("too many fork handlers");
    if (count == 0)
        pthread_atfork(weft__before_fork, weft__after_fork_in_parent, weft__after_fork_in_child);
    handlers[count][BEFORE] = before;
    handlers[count][IN_PARENT] = in_parent;
    handlers[count++][IN_CHILD] = in_child;
}

static void call_all(int moment)
{
    for (size_t i = 0; i < count; i++) {
        if (handlers[i][moment])
            handlers[i][moment]();
    }
}

void weft__before_fork(void)
{
    call_all(BEFORE);
}

void weft__after_fork_in_parent(void)
{
    call_all(IN_PARENT);
}

void weft__after_fork_in_child(void)
{
    call_all(IN_CHILD);
}
