/* Arrays of buffers. */
#ifndef WEFT__VECTOR_H
#define WEFT__VECTOR_H

#include <sys/uio.h>

static inline size_t weft__vector_size(const struct iovec *buffers, size_t count)
{
    size_t size = 0;
    for (size_t i = 0; i < count; i++)
        size += buffers[i].iov_len;
    return size;
}

/* Moves *buffers and *count past the first `done` bytes, which are fewer than all. The caller's
 * array may not be changed, so if that ends inside a buffer, the result is just the rest of it, in
 * *spare. */
static inline void weft__vector_skip(const struct iovec **buffers, size_t *count, size_t done,
                                     struct iovec *spare)
{
    while (done > 0 && done >= (*buffers)->iov_len) {
        done -= (*buffers)->iov_len;
        ++*buffers;
        --*count;
    }
    if (done > 0) {
        *spare = (struct iovec){(char *)(*buffers)->iov_base + done, (*buffers)->iov_len - done};
        *buffers = spare;
        *count = 1;
    }
}

#endif
