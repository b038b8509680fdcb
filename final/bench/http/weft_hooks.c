/* A task for each connection, in blocking code. */
#include <weft/weft.h>

#include "responder.h"

static void serve(void *fd)
{
    converse((int)(intptr_t)fd);
}

static void accept_all(void *listener)
{
    for (;;) {
        intptr_t fd = accept(*(int *)listener, NULL, NULL);
        MUST(fd >= 0 && weft_go(serve, (void *)fd) == 0);
    }
}

int main(int argc, char **argv)
{
    int listener = set_up(argc, argv, 0);
    return weft_run(settings.workers, accept_all, &listener) != 0;
}
