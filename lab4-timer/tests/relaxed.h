// For an explored test's own counters and flags. An ordinary atomic would order the threads, and
// so hide a data race in the code under test. Lab 5's tests use this too.
#ifndef RELAXED_H
#define RELAXED_H

#include <stdatomic.h>

#define PEEK(variable) atomic_load_explicit(&(variable), memory_order_relaxed)
#define POKE(variable, value) atomic_store_explicit(&(variable), value, memory_order_relaxed)
#define ADD(variable, amount) atomic_fetch_add_explicit(&(variable), amount, memory_order_relaxed)

#endif
