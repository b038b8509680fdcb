/* The retry path. */
#include "call.h"

#include <sys/time.h>

#include "sys.h"

weft_time weft__ask_wait_limit(int fd, int event)
{
    long flags = WEFT__SYSCALL(SYS_fcntl, fd, F_GETFL);
    if (flags < 0 || (flags & O_NONBLOCK))
        return 0;
    struct timeval timeout;
    socklen_t size = sizeof timeout;
    int option = event == WEFT_READ ? SO_RCVTIMEO : SO_SNDTIMEO;
    if (WEFT__SYSCALL(SYS_getsockopt, fd, SOL_SOCKET, option, &timeout, &size) < 0)
        return WEFT_NEVER;
    weft_time limit = weft__from_seconds(timeout.tv_sec, timeout.tv_usec * WEFT_MICROSECOND);
    return limit ? limit : WEFT_NEVER;
}

int weft__call_park(weft__call *call)
{
    if (call->no_event) {
        weft_time end = weft_after(weft__nap_length(call->waits, WEFT__LONGEST_NAP));
        bool is_last = end >= call->deadline;
        weft_park_prepare();
        int result = weft_park_until(call->name, is_last ? call->deadline : end);
        if (result == -ETIMEDOUT && !is_last)
            result = 0;
        return weft__io_outcome(&call->ref, result);
    }
    return weft__io_wait(weft__io_driver_here(), &call->ref, call->event, call->name,
                         call->deadline);
}

ssize_t weft__retry(weft__call *call)
{
    ssize_t result;
    while ((result = weft__attempt(call)) == -EAGAIN) {
        if (!call->has_deadline) {
            weft_time limit = weft__wait_limit(call);
            call->deadline = limit ? weft_after(limit) : 0;
            call->has_deadline = true;
        }
        if (call->deadline == 0)
            break;
        int error = weft__call_wait(call);
        if (error == -ETIMEDOUT)
            call->deadline = 0;
        else if (error)
            return error;
    }
    return result;
}

ssize_t weft__retry_all(weft__call *call)
{
    call->size = call->size < WEFT__MAX_TRANSFER ? call->size : WEFT__MAX_TRANSFER;
    ssize_t moved;
    do {
        moved = weft__retry(call);
        if (moved > 0)
            call->done += (size_t)moved;
    } while (moved > 0 && call->done < call->size && call->done < WEFT__MAX_TRANSFER);
    return call->done ? (ssize_t)call->done : moved;
}
