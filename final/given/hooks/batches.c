/* recvmmsg and sendmmsg. One that may wait takes a system call for each message. */
#include "call_state.h"

#include <limits.h>

#include "query.h"

/* Returns `count`, the result of one of libc's batch calls. */
static int record_batch(struct mmsghdr *messages, int count, void (*each)(int fd))
{
    for (int i = 0; i < count; i++)
        weft__for_each_descriptor(&messages[i].msg_hdr, each);
    return count;
}

/* An error after the first message is kept for the next call, so it must not be used up here. */
static ssize_t receive_another(int fd, struct msghdr *message, int flags)
{
    if (flags & MSG_WAITFORONE)
        flags |= MSG_DONTWAIT;
    int events = flags & MSG_DONTWAIT ? weft__poll_now(fd, POLLIN)
                                      : weft__wait_until_ready(fd, WEFT_READ, "recvmmsg");
    return events < 0 || (events & POLLERR) ? -1 : recvmsg(fd, message, flags & ~MSG_WAITFORONE);
}

/* As in the kernel, the timeout is looked at only after each message. */
WEFT__HOOK int recvmmsg(int fd, struct mmsghdr *messages, unsigned count, int flags,
                        struct timespec *timeout)
{
    weft__call call = {.flags = flags};
    if (!weft__socket_call_begin(&call, fd) || !messages || count == 0 ||
        !weft__timeout_is_valid(timeout))
        return record_batch(messages, WEFT__LIBC(recvmmsg)(fd, messages, count, flags, timeout),
                            weft__forget);
    weft_time deadline = weft__deadline_for(timeout);
    unsigned done = 0;
    for (bool more = true; more && done < count; done++) {
        struct msghdr *message = &messages[done].msg_hdr;
        ssize_t size = done == 0 ? recvmsg(fd, message, flags & ~MSG_WAITFORONE)
                                 : receive_another(fd, message, flags);
        if (size < 0)
            break;
        messages[done].msg_len = (unsigned)size;
        weft_time left = timeout ? deadline - weft_now() : WEFT_NEVER;
        if (timeout)
            *timeout = weft__to_timespec(left);
        more = left > 0 && !(message->msg_flags & MSG_OOB);
    }
    return done == 0 ? -1 : (int)weft__call_end(&call, done);
}

WEFT__HOOK int sendmmsg(int fd, struct mmsghdr *messages, unsigned count, int flags)
{
    weft__call call = {.flags = flags};
    if (!weft__call_begin(&call, fd) || (flags & MSG_DONTWAIT) || !messages || count == 0)
        return record_batch(messages, WEFT__LIBC(sendmmsg)(fd, messages, count, flags),
                            weft__record_shared);
    unsigned done = 0;
    for (bool whole = true; whole && done < count && done < IOV_MAX; done++) {
        const struct msghdr *message = &messages[done].msg_hdr;
        ssize_t size = sendmsg(fd, message, flags);
        if (size < 0)
            break;
        messages[done].msg_len = (unsigned)size;
        whole = (size_t)size == weft__vector_size(message->msg_iov, message->msg_iovlen);
    }
    return done == 0 ? -1 : (int)weft__call_end(&call, done);
}
