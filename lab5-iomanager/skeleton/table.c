/* The descriptor table. given/fd_table.h has the full contracts. */
#include <errno.h>

#include "fd_table.h"
#include "todo.h"

/* The entry, or NULL. It allocates nothing and takes no lock. */
weft__fd *weft__fd_find(int fd)
{
    WEFT_TODO("5.1", fd);
}

/* Grows the table if need be. Several threads may do that at once. */
int weft__fd_get(int fd, weft__fd **out)
{
    WEFT_TODO("5.1", fd, out);
}
