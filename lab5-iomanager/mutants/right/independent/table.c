/* The descriptor table. given/fd_table.h has the full contracts. */
#include <errno.h>

#include "fd_table.h"

/* Three levels of 256, and even the root is allocated. */
typedef _Atomic(void *) slot;
static slot root;

static void *follow(slot *from, size_t size, bool grow)
{
    void *seen = *from;
    if (seen || !grow)
        return seen;
    void *mine = weft__table_alloc(size);
    if (!mine)
        return NULL;
    if (atomic_compare_exchange_strong(from, &seen, mine))
        return mine;
    weft__table_free(mine);
    return seen;
}

static weft__fd *walk(int fd, bool grow)
{
    if (fd < 0 || fd >= WEFT_MAX_FDS)
        return NULL;
    slot *top = follow(&root, 256 * sizeof(slot), grow);
    slot *middle = top ? follow(&top[fd >> 16], 256 * sizeof(slot), grow) : NULL;
    weft__fd *leaf = middle ? follow(&middle[fd >> 8 & 255], 256 * sizeof(weft__fd), grow) : NULL;
    return leaf ? &leaf[fd & 255] : NULL;
}

/* The entry, or NULL. It allocates nothing and takes no lock. */
weft__fd *weft__fd_find(int fd)
{
    return walk(fd, false);
}

/* Grows the table if need be. Several threads may do that at once. */
int weft__fd_get(int fd, weft__fd **out)
{
    if (fd < 0 || fd >= WEFT_MAX_FDS)
        return -EBADF;
    weft__fd *entry = walk(fd, true);
    if (!entry)
        return -ENOMEM;
    *out = entry;
    return 0;
}
