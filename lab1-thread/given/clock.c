#include "util.h"

weft_time weft_now(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * WEFT_SECOND + now.tv_nsec;
}

weft_time weft_after(weft_time duration)
{
    return weft__time_add(weft_now(), duration);
}
