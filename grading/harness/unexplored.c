// Every program has the explored tests, to list them, but only the explorer's can run them.
#include "internal.h"

#define ONLY_WHEN_EXPLORED(name)                                                      \
    __attribute__((weak)) void name(void)                                             \
    {                                                                                 \
        harness_end("check", #name " works only in an EXPLORED_TEST: see explore.h"); \
    }

ONLY_WHEN_EXPLORED(explore_together)
ONLY_WHEN_EXPLORED(explore_start)
ONLY_WHEN_EXPLORED(explore_join)
ONLY_WHEN_EXPLORED(explore_settle)
ONLY_WHEN_EXPLORED(explore_switch_point)
ONLY_WHEN_EXPLORED(explore_signal_at)
ONLY_WHEN_EXPLORED(explore_calls)
