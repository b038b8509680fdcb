/* The descriptor table. given/fd_table.h has the full contracts. */
#include <errno.h>

#include "fd_table.h"
#include "todo.h"

// BEGIN TASK 5.1
enum {
    CHUNK = 512
};

/* Two levels, so that growing adds a chunk and moves nothing. The pages of this array that are
 * never written cost no memory. */
static _Atomic(weft__fd *) chunks[WEFT_MAX_FDS / CHUNK];

static bool in_range(int fd)
{
    return fd >= 0 && fd < WEFT_MAX_FDS;
}

/* Without a lock, which a signal handler could not take. If two threads race, one chunk wins. */
static bool grow(int fd)
{
    weft__fd *chunk = weft__table_alloc(CHUNK * sizeof *chunk);
    if (!chunk)
        return false;
    weft__fd *none = NULL;
    if (!atomic_compare_exchange_strong(&chunks[fd / CHUNK], &none, chunk))
        weft__table_free(chunk);
    return true;
}
// END TASK

/* The entry, or NULL. It allocates nothing and takes no lock. */
weft__fd *weft__fd_find(int fd)
{
    // BEGIN TASK 5.1
    weft__fd *chunk = in_range(fd) ? chunks[fd / CHUNK] : NULL;
    return chunk ? &chunk[fd % CHUNK] : NULL;
    // END TASK
}

/* Grows the table if need be. Several threads may do that at once. */
int weft__fd_get(int fd, weft__fd **out)
{
    // BEGIN TASK 5.1
    if (!in_range(fd))
        return -EBADF;
    if (!weft__fd_find(fd) && !grow(fd))
        return -ENOMEM;
    *out = weft__fd_find(fd);
    return 0;
    // END TASK
}
