#include <weft/thread.h>

#include "extension.h"

#pragma GCC diagnostic ignored "-Wunused-parameter"
#define DEFAULT __attribute__((weak))

// clang-format off
// NOLINTBEGIN(misc-unused-parameters)
DEFAULT unsigned weft__default_workers(void) { return weft_cpu_count(); }
DEFAULT void weft__on_worker_start(weft__worker *worker) {}
DEFAULT void weft__on_worker_stop(weft__worker *worker) {}
DEFAULT void weft__on_first_task(weft__task *task) {}
DEFAULT void weft__on_dispatch(weft__worker *worker) {}
DEFAULT void weft__on_placing_task(void) {}
DEFAULT int weft__suspend_with_state(weft__task *task) { return 0; }
DEFAULT weft_time weft__on_sleep(weft__worker *worker) { return WEFT_NEVER; }
DEFAULT void weft__on_wake(weft__worker *worker) {}
DEFAULT bool weft__observe_turn(weft__worker *worker) { return false; }
DEFAULT void weft__observe_loop(weft__worker *worker) {}
DEFAULT void weft__on_task_end(weft__task *task) {}
DEFAULT weft__task *weft__special_create(weft__worker *worker, const weft__job *job) { return NULL; }
DEFAULT bool weft__special_enter(weft__task *task) { return false; }
DEFAULT void weft__special_destroy(weft__task *task) {}
DEFAULT void weft__never_park_on(pthread_mutex_t *mutex) {}
// NOLINTEND(misc-unused-parameters)
// clang-format on
