/* For programs that are built as a user's would be, without the harness. Also valid C++. */
#ifndef CHECK_H
#define CHECK_H

#include <stdio.h>
#include <unistd.h>

#define CHECK(condition) CHECK_SAYING(condition, "")

/* _exit, because some of these run in exit handlers. */
#define CHECK_SAYING(condition, why)                                                          \
    do {                                                                                      \
        if (!(condition)) {                                                                   \
            fprintf(stderr, "%s:%d: not true: %s %s\n", __FILE__, __LINE__, #condition, why); \
            _exit(1);                                                                         \
        }                                                                                     \
    } while (0)

#endif
