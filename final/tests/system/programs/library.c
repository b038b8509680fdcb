/* Somebody else's shared library. Its constructor runs before Weft's own can have. */
#include "waits.h"

int library_wait(int fd)
{
    return by_poll(fd);
}

__attribute__((constructor, destructor)) static void use_hooked_calls(void)
{
    int ends[2];
    CHECK(pipe(ends) == 0);
    CHECK(write(ends[1], "x", 1) == 1);
    CHECK(by_poll(ends[0]) == 'x');
    CHECK(close(ends[0]) == 0 && close(ends[1]) == 0);
}
