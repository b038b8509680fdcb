/* A hand-written loop. Level-triggered, so that no read is made only to fail. */
#include <sys/epoll.h>

#include "responder.h"

enum {
    BATCH = 512
};

static void watch(int epoll, int fd)
{
    struct epoll_event event = {.events = EPOLLIN, .data.fd = fd};
    MUST(epoll_ctl(epoll, EPOLL_CTL_ADD, fd, &event) == 0);
}

int main(int argc, char **argv)
{
    int listener = set_up(argc, argv, SOCK_NONBLOCK), epoll = epoll_create1(0);
    watch(epoll, listener);
    for (;;) {
        struct epoll_event ready[BATCH];
        int count = epoll_wait(epoll, ready, BATCH, -1);
        for (int i = 0; i < count; i++) {
            int fd = ready[i].data.fd;
            if (fd == listener) {
                while ((fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK)) >= 0)
                    watch(epoll, fd);
            } else if (!respond(fd)) {
                close(fd);
            }
        }
    }
}
