/* On one worker, a task waits for a byte that a later task sends. So this ends only if the waiting
 * call is hooked. Also valid C++. */
#ifndef HANDOVER_H
#define HANDOVER_H

#include <sys/socket.h>

#include <weft/weft.h>

#include "check.h"

typedef struct handover {
    int ends[2];
    int (*wait_for_byte)(int fd);
    bool sent;
} handover;

static void send_later(void *arg)
{
    handover *both = (handover *)arg;
    usleep(1000);
    both->sent = true;
    CHECK(write(both->ends[1], "x", 1) == 1);
}

static void wait_first(void *arg)
{
    handover *both = (handover *)arg;
    CHECK(weft_go(send_later, both) == 0);
    CHECK(both->wait_for_byte(both->ends[0]) == 'x');
}

/* Returns what weft_run does. */
static int hand_over(int (*wait_for_byte)(int fd))
{
    handover both = {{-1, -1}, wait_for_byte, false};
    CHECK(socketpair(AF_UNIX, SOCK_STREAM, 0, both.ends) == 0);
    int result = weft_run(1, wait_first, &both);
    CHECK(both.sent == (result == 0));
    close(both.ends[0]);
    close(both.ends[1]);
    return result;
}

#endif
