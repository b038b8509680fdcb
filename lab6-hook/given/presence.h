#ifndef WEFT__PRESENCE_H
#define WEFT__PRESENCE_H

#include <stdbool.h>

/* For the getsockopt hook: whether this call is weft__check_hooks asking if it is there. */
bool weft__answer_probe(int fd, const void *value);

#endif
