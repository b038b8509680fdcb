/* What the hooks know about each descriptor, kept in lab 5's table. Every hook that makes, copies,
 * changes or closes a descriptor keeps this right, on any thread, with the hooks on or off.
 *
 * O_NONBLOCK and timeouts belong to the open file, which a copy or another process can change
 * unseen. So they are remembered only for a TCP socket that is this process's own. For anything
 * else the kernel is asked each time a call has to wait. */
#ifndef WEFT__FD_STATE_H
#define WEFT__FD_STATE_H

#include "libc.h"

#include "io_driver.h"

enum {
    /* Its kind: one of these five. Only the first is remembered. */
    WEFT__IS_SOCKET = 1 << 0,
    WEFT__IS_FILE = 1 << 1, /* never waits for anybody: a regular file, /dev/null */
    WEFT__IS_PIPE = 1 << 2,
    WEFT__IS_DEVICE = 1 << 3, /* usually a terminal */
    WEFT__IS_OTHER = 1 << 4,  /* such as an eventfd */

    WEFT__IS_TCP = 1 << 5,
    WEFT__IS_LISTENER = 1 << 6,
    WEFT__IS_OWN = 1 << 7, /* a hook made it, and it has not been copied, sent or inherited */
    WEFT__HAD_TIMEOUT = 1 << 8,
    /* Two bits each, to be shifted by weft__side_index. */
    WEFT__LIMIT_KNOWN = 1 << 9,
    WEFT__LIMIT_NEGATIVE = 1 << 11, /* the kernel takes that as "do not wait", and reports 0 */
    WEFT__FIRST_POLICY_FLAG = 1 << 13
};

/* Raised whenever a process is started. A descriptor from an earlier epoch is nobody's own. */
extern atomic_uint weft__epoch;

unsigned weft__flags_of(const weft__fd *entry);
bool weft__is_own_tcp(unsigned flags);

/* The descriptor's flags, with its kind; 0 if it is not open. */
unsigned weft__classify(const weft__fd_ref *ref);

/* `fd` is new, so whatever had its number is forgotten. These leave errno alone, and do nothing for
 * a negative `fd`. */
void weft__record_socket(int fd, int domain, int type, int protocol);
void weft__record_accepted(int fd, int listener, int flags);

/* `fd` has a copy now, here or in another process. */
void weft__record_shared(int fd);

/* Sets and clears flags, and has O_NONBLOCK and the timeouts asked for afresh. */
void weft__record_flags(int fd, unsigned set, unsigned clear);

/* An integer option at level SOL_SOCKET, or a negative errno value. */
int weft__socket_option(int fd, int name);

/* Which of `events`, POLLERR, POLLHUP and POLLNVAL hold right now. */
int weft__poll_now(int fd, short events);

#endif
