/* What every Weft header shares. Calls return 0 or a negative errno value unless they say more. */
#ifndef WEFT_BASE_H
#define WEFT_BASE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* libweft exports what stands between these two, and hides the rest. */
#ifdef __cplusplus
#define WEFT_BEGIN_DECLS                               \
    _Pragma("GCC visibility push(default)") extern "C" \
    {
#define WEFT_END_DECLS \
    }                  \
    _Pragma("GCC visibility pop")
#else
#define WEFT_BEGIN_DECLS _Pragma("GCC visibility push(default)")
#define WEFT_END_DECLS _Pragma("GCC visibility pop")
#endif

/* Marks a call whose caller would go wrong silently if it had failed, such as taking a lock. */
#define WEFT_MUST_CHECK __attribute__((warn_unused_result))

/* Room for the name of a thread or a fiber, with its terminator. Longer names are cut. */
#define WEFT_NAME_SIZE 32

typedef void (*weft_fn)(void *arg);

#endif
