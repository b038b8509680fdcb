/* When a recurring timer next falls due. */
#include "timer_internal.h"

/* The first of deadline + period, deadline + 2 periods ... that is after `now`, or WEFT_NEVER if
 * that is too far to count. 0 <= deadline <= now, and period > 0. It takes constant time. */
weft_time weft__next_beat(weft_time deadline, weft_time period, weft_time now)
{
    return weft__time_add(now, period - (now - deadline) % period);
}
