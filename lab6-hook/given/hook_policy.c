#include "hook_policy.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define DEFAULT __attribute__((weak))

// clang-format off
// NOLINTBEGIN(misc-unused-parameters)
DEFAULT bool weft__slice_is_over(void) { return false; }
DEFAULT bool weft__is_busy_waiting(void) { return false; }
DEFAULT void weft__spare_calls(unsigned count) {}
DEFAULT void weft__on_run(void) {}
DEFAULT void weft__on_signal(int number) {}
DEFAULT void weft__interruptible_begin(bool restarts) {}
DEFAULT bool weft__interruptible_end(void) { return false; }
// NOLINTEND(misc-unused-parameters)
// clang-format on
