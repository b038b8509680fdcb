#ifndef WEFT_VERSION_H
#define WEFT_VERSION_H

#include <weft/base.h>

WEFT_BEGIN_DECLS

/* Of these headers. The shared library's soname changes with the first number. */
#define WEFT_VERSION "1.0.0"

/* Of the library that the program is running with. */
const char *weft_version(void);

WEFT_END_DECLS

#endif
