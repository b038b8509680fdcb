/* A kernel thread for each connection, with a stack as small as a task's. */
#include <pthread.h>

#include "responder.h"

static void *serve(void *fd)
{
    converse((int)(intptr_t)fd);
    return NULL;
}

int main(int argc, char **argv)
{
    int listener = set_up(argc, argv, 0);
    pthread_attr_t attributes;
    pthread_attr_init(&attributes);
    pthread_attr_setstacksize(&attributes, 128 * 1024);
    pthread_attr_setdetachstate(&attributes, PTHREAD_CREATE_DETACHED);
    for (;;) {
        pthread_t thread;
        intptr_t fd = accept(listener, NULL, NULL);
        MUST(fd >= 0 && pthread_create(&thread, &attributes, serve, (void *)fd) == 0);
    }
}
