/* recvmsg, sendmsg and their batch forms, which can carry descriptors. */
#include "call.h"

#include <limits.h>

#include "poll_set.h"
#include "vector.h"

typedef struct message_call {
    weft__call call;
    struct msghdr *message; /* the caller's; only recvmsg writes to it */
    int flags;
    size_t control_room; /* as the caller gave it */
} message_call;

/* Calls `each` with every descriptor that the message carries. Returns whether there were any. */
static bool for_each_descriptor(struct msghdr *message, void (*each)(int fd))
{
    bool any = false;
    if (!message->msg_control)
        return false;
    for (struct cmsghdr *part = CMSG_FIRSTHDR(message); part; part = CMSG_NXTHDR(message, part)) {
        if (part->cmsg_level != SOL_SOCKET || part->cmsg_type != SCM_RIGHTS)
            continue;
        any = true;
        for (size_t at = CMSG_LEN(0); at + sizeof(int) <= part->cmsg_len; at += sizeof(int)) {
            int fd;
            memcpy(&fd, (char *)part + at, sizeof fd);
            each(fd);
        }
    }
    return any;
}

/* The message, without the bytes that have been moved. */
static struct msghdr rest_of(const message_call *call, struct iovec *spare)
{
    struct msghdr rest = *call->message;
    const struct iovec *buffers = rest.msg_iov;
    weft__vector_skip(&buffers, &rest.msg_iovlen, call->call.done, spare);
    rest.msg_iov = (struct iovec *)buffers;
    return rest;
}

static ssize_t attempt_recvmsg(weft__call *base)
{
    message_call *call = WEFT__CONTAINER(base, message_call, call);
    struct iovec spare;
    struct msghdr rest = rest_of(call, &spare);
    rest.msg_controllen = call->control_room;
    if (base->done > 0)
        rest.msg_name = NULL;
    ssize_t result =
        weft__result(WEFT__LIBC(recvmsg)(base->ref.fd, &rest, call->flags | MSG_DONTWAIT));
    if (result < 0 || (result == 0 && base->done > 0))
        return result;
    if (base->done == 0)
        call->message->msg_namelen = rest.msg_namelen;
    call->message->msg_controllen = rest.msg_controllen;
    call->message->msg_flags = rest.msg_flags;
    /* Descriptors end the call, even with MSG_WAITALL. */
    if (for_each_descriptor(&rest, weft__forget) || (rest.msg_flags & MSG_CTRUNC))
        base->size = 0;
    return result;
}

static ssize_t attempt_sendmsg(weft__call *base)
{
    message_call *call = WEFT__CONTAINER(base, message_call, call);
    struct iovec spare;
    struct msghdr rest = rest_of(call, &spare);
    if (base->done > 0)
        rest.msg_controllen = 0;
    ssize_t sent = WEFT__LIBC(sendmsg)(base->ref.fd, &rest, weft__send_flags(base, call->flags));
    return weft__send_result(base, rest.msg_name, call->flags, sent);
}

/* What the kernel would refuse is left for it to refuse. */
static bool is_plausible(const struct msghdr *message)
{
    return message && message->msg_iovlen <= IOV_MAX && (message->msg_iov || !message->msg_iovlen);
}

WEFT__HOOK ssize_t recvmsg(int fd, struct msghdr *message, int flags)
{
    message_call call = {{.name = "recvmsg", .event = WEFT_READ, .attempt = attempt_recvmsg},
                         .message = message,
                         .flags = flags};
    if (!weft__receive_begin(&call.call, fd, flags) || !is_plausible(message)) {
        ssize_t result = WEFT__LIBC(recvmsg)(fd, message, flags);
        if (result >= 0)
            for_each_descriptor(message, weft__forget);
        return result;
    }
    call.call.size = weft__vector_size(message->msg_iov, message->msg_iovlen);
    call.control_room = message->msg_controllen;
    /* Ancillary data can cut a read short, so this never counts as a read without flags. */
    return weft__call_end(&call.call, weft__receive(&call.call, flags | MSG_CMSG_CLOEXEC));
}

WEFT__HOOK ssize_t sendmsg(int fd, const struct msghdr *message, int flags)
{
    message_call call = {{.name = "sendmsg", .event = WEFT_WRITE, .attempt = attempt_sendmsg},
                         .message = (struct msghdr *)message,
                         .flags = flags};
    ssize_t result;
    if (weft__send_begin(&call.call, fd, flags) && is_plausible(message)) {
        call.call.size = weft__vector_size(message->msg_iov, message->msg_iovlen);
        result = weft__call_end(&call.call, weft__retry_all(&call.call));
    } else {
        result = WEFT__LIBC(sendmsg)(fd, message, flags);
    }
    if (result >= 0)
        for_each_descriptor(call.message, weft__note_shared);
    return result;
}

/* Returns `count`, the result of one of libc's batch calls. */
static int note_batch(struct mmsghdr *messages, int count, void (*each)(int fd))
{
    for (int i = 0; i < count; i++)
        for_each_descriptor(&messages[i].msg_hdr, each);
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
    weft__call call = {0};
    if (!weft__receive_begin(&call, fd, flags) || !messages || count == 0 ||
        !weft__timeout_is_valid(timeout))
        return note_batch(messages, WEFT__LIBC(recvmmsg)(fd, messages, count, flags, timeout),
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
    weft__call call = {0};
    if (!weft__send_begin(&call, fd, flags) || !messages || count == 0)
        return note_batch(messages, WEFT__LIBC(sendmmsg)(fd, messages, count, flags),
                          weft__note_shared);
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
