/* Time. Every call here is given, and safe from any thread. */
#ifndef WEFT_CLOCK_H
#define WEFT_CLOCK_H

#include <weft/base.h>

WEFT_BEGIN_DECLS

/* Nanoseconds: a duration, or a deadline on CLOCK_MONOTONIC. */
typedef int64_t weft_time;

#define WEFT_MICROSECOND INT64_C(1000)
#define WEFT_MILLISECOND INT64_C(1000000)
#define WEFT_SECOND INT64_C(1000000000)

/* The deadline that never comes. */
#define WEFT_NEVER INT64_MAX

/* The time on CLOCK_MONOTONIC, which setting the wall clock does not move. */
weft_time weft_now(void);

/* The deadline `duration` from now, or WEFT_NEVER if that is too far away to count. */
weft_time weft_after(weft_time duration);

WEFT_END_DECLS

#endif
