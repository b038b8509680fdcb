/* More about descriptors than lab 6's fd_state.h has. */
#ifndef WEFT__DESCRIPTORS_H
#define WEFT__DESCRIPTORS_H

#include "call.h"

enum {
    WEFT__IS_INTERNAL = WEFT__FIRST_POLICY_FLAG,     /* a hook's, not the program's */
    WEFT__IS_DRIVERS = WEFT__FIRST_POLICY_FLAG << 1, /* see close_range.c */
};

/* `fd` has just been made by a hook, for itself. The second closes it. Either may be an error. */
void weft__record_internal(int fd);
void weft__close_internal(int fd);

/* weft__forget for a stream's descriptor, which libc closes from the inside. */
void weft__forget_stream(FILE *stream);

/* weft__forget in a signal handler. */
void weft__forget_in_handler(int fd);

/* How many numbers the kernel's table of descriptors has room for, or `otherwise` without /proc. */
int weft__kernel_table_size(int otherwise);

#endif
