// Generated calls come in any order, but nothing may be used once it has been given up. A handle
// lets a call skip its turn instead. It orders uses before the giving up, and orders nothing else.
#ifndef HANDLE_H
#define HANDLE_H

#include <stdatomic.h>
#include <stdbool.h>

typedef atomic_int handle; // how many calls are using it, or GIVEN_UP

enum {
    GIVEN_UP = -1000
};

static inline bool is_given_up(handle *users)
{
    return atomic_load_explicit(users, memory_order_relaxed) < 0;
}

static inline bool begin_use(handle *users)
{
    return atomic_fetch_add_explicit(users, 1, memory_order_relaxed) >= 0;
}

static inline void end_use(handle *users)
{
    atomic_fetch_sub_explicit(users, 1, memory_order_release);
}

// False if it is in use, or has been given up already.
static inline bool give_up(handle *users)
{
    int none = 0;
    return atomic_compare_exchange_strong_explicit(users, &none, GIVEN_UP, memory_order_acquire,
                                                   memory_order_relaxed);
}

#endif
