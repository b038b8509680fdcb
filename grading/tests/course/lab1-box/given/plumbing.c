#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>
#include <weft/box.h>

long weft__syscall(long number, long a, long b, long c, long d, long e, long f)
{
    return syscall(number, a, b, c, d, e, f);
}

void weft__todo(const char *task, ...)
{
    fprintf(stderr, "task %s is not implemented\n", task);
    abort();
}
