#ifndef WEFT_VERSION_H
#define WEFT_VERSION_H

#include <weft/base.h>

WEFT_BEGIN_DECLS

/* Of the course and these headers. The soname changes only if a linked program would break. */
#define WEFT_VERSION "2.0.0"

/* Of the library that the program is running with. */
const char *weft_version(void);

WEFT_END_DECLS

#endif
