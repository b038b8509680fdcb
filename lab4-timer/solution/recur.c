/* When a recurring timer next falls due. */
#include "timer_internal.h"
#include "todo.h"

/* The first of deadline + period, deadline + 2 periods ... that is after `now`, or WEFT_NEVER if
 * that is too far to count. 0 <= deadline <= now, and period > 0. It takes constant time. */
weft_time weft__next_beat(weft_time deadline, weft_time period, weft_time now)
{
    // BEGIN TASK 4.4
    /* Counting from the deadline avoids drift; passing over missed beats avoids a burst. */
    weft_time last_beat = now - (now - deadline) % period;
    return weft__time_add(last_beat, period);
    // END TASK
}
