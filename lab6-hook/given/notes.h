/* What the hooks know about each descriptor, kept in lab 5's table. Every hook that makes, copies,
 * changes or closes a descriptor keeps this right, on any thread, with the hooks on or off.
 *
 * Flags and timeouts belong to the open file, which a copy or another process can change unseen. So
 * they are remembered only for a TCP socket that is this process's own. For anything else the
 * kernel is asked each time a call has to wait. */
#ifndef WEFT__NOTES_H
#define WEFT__NOTES_H

#include "libc.h"

#include "detour.h"
#include "io_driver.h"

enum {
    /* What it is. Only the first is remembered, because only that mistake would show. */
    WEFT__IS_SOCKET = 1 << 0,
    WEFT__IS_FILE = 1 << 1,  /* never waits for anybody: a regular file, /dev/null */
    WEFT__IS_OTHER = 1 << 2, /* anything else, such as an eventfd */
    WEFT__IS_TCP = 1 << 3,
    WEFT__IS_LISTENER = 1 << 4,
    /* A hook made it, and it has not been copied, sent, or inherited through a fork. */
    WEFT__IS_OWN = 1 << 5,
    WEFT__HAD_TIMEOUT = 1 << 6,
    /* Two bits each, to be shifted by weft__side_index. */
    WEFT__LIMIT_KNOWN = 1 << 7,
    WEFT__LIMIT_NEGATIVE = 1 << 9, /* the kernel takes that as "do not wait", and reports 0 */
    /* These two come with WEFT__IS_OTHER. */
    WEFT__IS_PIPE = 1 << 11,
    WEFT__IS_DEVICE = 1 << 12,   /* usually a terminal */
    WEFT__IS_INTERNAL = 1 << 13, /* a hook's, not the program's */
    WEFT__IS_DRIVERS = 1 << 14,  /* see hook_close_range.c */
};

/* Raised whenever a process is started. A descriptor from an earlier epoch is nobody's own. */
extern atomic_uint weft__epoch;

/* Set for good once the program has used urgent data, SO_RCVLOWAT or TCP_ULP on any socket. After
 * that, a short read no longer proves that a socket is empty. */
extern atomic_bool weft__unusual_sockets;

static inline unsigned weft__flags_of(const weft__fd *entry)
{
    unsigned flags = atomic_load_explicit(&entry->notes.flags, memory_order_acquire);
    bool forked = atomic_load_explicit(&entry->notes.epoch, memory_order_relaxed) !=
                  atomic_load_explicit(&weft__epoch, memory_order_relaxed);
    return forked ? flags & ~(unsigned)WEFT__IS_OWN : flags;
}

static inline bool weft__is_own_tcp(unsigned flags)
{
    return (flags & WEFT__IS_OWN) && (flags & WEFT__IS_TCP);
}

/* weft_io_forget, made safe for a signal handler, which may call close. */
void weft__forget(int fd);

/* The same for a stream's descriptor, which libc closes from the inside, where no hook sees it. */
void weft__forget_stream(FILE *stream);

/* `fd` has just been made by a hook, for itself. */
void weft__note_internal(int fd);

/* `fd` has just been made, by socket(domain, type, protocol). Whatever had its number is forgotten,
 * however it was closed. These leave errno alone, and do nothing for a negative `fd`. */
void weft__note_socket(int fd, int domain, int type, int protocol);

/* The same for accept4(listener, ..., flags). */
void weft__note_accepted(int fd, int listener, int flags);

/* `fd` has a copy now, here or in another process. */
void weft__note_shared(int fd);

/* `copy` is the result of copying `original`, and is returned. */
int weft__note_copy(int copy, int original);

/* O_NONBLOCK or a timeout has changed. `set` and `clear` are flags that change with it. */
void weft__note_new_limits(int fd, unsigned set, unsigned clear);

/* The descriptor's flags, with one of the first three set; 0 if it is not open. */
unsigned weft__classify(const weft__fd_ref *ref);

/* An integer option at level SOL_SOCKET, or a negative errno value. */
int weft__socket_option(int fd, int name);

/* How many numbers the kernel's table of descriptors has room for, or `otherwise` without /proc. */
int weft__kernel_table_size(int otherwise);

/* Which of `events`, POLLERR, POLLHUP and POLLNVAL hold right now. */
int weft__poll_now(int fd, short events);

#endif
