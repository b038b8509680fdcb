/* select and pselect. The kernel overwrites the sets, so it is asked with copies. */
#include "query.h"

#include <limits.h>
#include <stdlib.h>
#include <sys/select.h>

#include "descriptors.h"

enum {
    SETS = 3,
    WORD_BITS = sizeof(unsigned long) * CHAR_BIT
};

static const short events_of_set[SETS] = {POLLIN, POLLOUT, POLLPRI};

typedef struct select_query {
    weft__query query;
    int limit;           /* one more than the highest descriptor */
    size_t set_size;     /* in bytes, as the kernel reads and writes it */
    fd_set *asked[SETS]; /* the caller's; each may be NULL */
    char *answers;       /* room for SETS sets */
} select_query;

static fd_set *answer_for(const select_query *query, int set)
{
    return (fd_set *)(void *)(query->answers + (size_t)set * query->set_size);
}

static int ask_select(weft__query *base)
{
    const select_query *query = WEFT__CONTAINER(base, select_query, query);
    fd_set *copies[SETS] = {0};
    for (int set = 0; set < SETS; set++) {
        if (query->asked[set])
            copies[set] = memcpy(answer_for(query, set), query->asked[set], query->set_size);
    }
    struct timeval no_time = {0};
    return (int)weft__result(
        WEFT__LIBC(select)(query->limit, copies[0], copies[1], copies[2], &no_time));
}

/* Not FD_ISSET, because a program may allocate sets that are larger than an fd_set. */
static short events_for(const select_query *query, int fd)
{
    int events = 0;
    for (int set = 0; set < SETS; set++) {
        const unsigned long *words = (const unsigned long *)query->asked[set];
        if (words && words[fd / WORD_BITS] >> (fd % WORD_BITS) & 1)
            events |= events_of_set[set];
    }
    return (short)events;
}

/* Counts the descriptors in the sets, and lists them unless `fds` is NULL. */
static nfds_t list_descriptors(const select_query *query, struct pollfd *fds)
{
    nfds_t count = 0;
    for (int fd = 0; fd < query->limit; fd++) {
        short events = events_for(query, fd);
        if (events && fds)
            fds[count] = (struct pollfd){.fd = fd, .events = events};
        count += events != 0;
    }
    return count;
}

/* select(getdtablesize(), ...) with ordinary sets works because the kernel stops at the end of its
 * table. */
static int within_table(int limit)
{
    int size = limit > FD_SETSIZE ? weft__kernel_table_size(limit) : limit;
    return size < limit ? size : limit;
}

static int select_until(int limit, fd_set *reads, fd_set *writes, fd_set *urgent,
                        const sigset_t *mask, weft_time deadline)
{
    int saved = errno;
    select_query query = {{.name = "select", .ask = ask_select, .mask = mask, .deadline = deadline},
                          .limit = within_table(limit),
                          .asked = {reads, writes, urgent}};
    query.set_size = ((size_t)query.limit + WORD_BITS - 1) / WORD_BITS * sizeof(long);
    nfds_t count = list_descriptors(&query, NULL);
    struct pollfd *fds = malloc((count + 1) * sizeof *fds + SETS * query.set_size);
    if (!fds)
        return (int)weft__to_libc(-ENOMEM, saved);
    query.query.fds = fds;
    query.query.count = list_descriptors(&query, fds);
    query.answers = (char *)(fds + count);

    int result = weft__await_answer(&query.query);
    for (int set = 0; set < SETS && result >= 0; set++) {
        if (query.asked[set])
            memcpy(query.asked[set], answer_for(&query, set), query.set_size);
    }
    free(fds);
    return (int)weft__to_libc(result, saved);
}

/* As on Linux, a million microseconds or more are allowed, and the time left is written back. */
WEFT__HOOK int select(int limit, fd_set *reads, fd_set *writes, fd_set *urgent,
                      struct timeval *timeout)
{
    bool no_wait = timeout && (timeout->tv_sec < 0 || timeout->tv_usec < 0 ||
                               !(timeout->tv_sec | timeout->tv_usec));
    if (no_wait && weft__hooked())
        return weft__poll_answered(WEFT__LIBC(select)(limit, reads, writes, urgent, timeout));
    if (!weft__hooked() || limit < 0)
        return WEFT__LIBC(select)(limit, reads, writes, urgent, timeout);
    if (!timeout)
        return select_until(limit, reads, writes, urgent, NULL, WEFT_NEVER);

    const long million = WEFT_SECOND / WEFT_MICROSECOND;
    weft_time deadline = weft_after(weft__time_add(
        weft__from_seconds(timeout->tv_sec, timeout->tv_usec % million * WEFT_MICROSECOND),
        weft__from_seconds(timeout->tv_usec / million, 0)));
    int result = select_until(limit, reads, writes, urgent, NULL, deadline);
    struct timespec left = weft__to_timespec(deadline - weft_now());
    if (deadline != WEFT_NEVER)
        *timeout = (struct timeval){left.tv_sec, left.tv_nsec / WEFT_MICROSECOND};
    return result;
}

WEFT__HOOK int pselect(int limit, fd_set *reads, fd_set *writes, fd_set *urgent,
                       const struct timespec *timeout, const sigset_t *mask)
{
    if (!weft__hooked() || limit < 0 || !weft__timeout_is_valid(timeout))
        return WEFT__LIBC(pselect)(limit, reads, writes, urgent, timeout, mask);
    return select_until(limit, reads, writes, urgent, mask, weft__deadline_for(timeout));
}
