#ifndef WEFT__POLL_SET_H
#define WEFT__POLL_SET_H

#include "call.h"

/* poll(2) for a task for which weft__hooked() holds, with a deadline. Returns the count, or a
 * negative errno value. A descriptor that is closed during the wait gets POLLNVAL. It may change
 * errno. */
int weft__poll_until(struct pollfd *fds, nfds_t count, const char *reason, weft_time deadline);

#endif
