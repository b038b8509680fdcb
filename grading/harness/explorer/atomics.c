// Atomic operations, and stores that other threads do not see at once.
//
// A store that is not sequentially consistent may stay in its CPU's store buffer, while that CPU
// goes on to later loads. Here memory is changed at once, and another thread's load may be given
// the old value, until the storing thread's next read-modify-write, full fence, lock or system
// call. That is what x86 can do, and so no more than C11 allows.
#include "explorer.h"

enum {
    MOST_DELAYED = 32,
    MOST_STALE_READS = 3 // of one store, which must arrive in the end
};

struct delayed_store {
    const volatile void *address;
    int thread, stale_reads;
    uint32_t time;
    uint64_t old_value;
    vector_clock old_clock;
};

static struct delayed_store delayed[MOST_DELAYED]; // oldest first
static int delayed_count;

// A thread's stores arrive in order.
static void publish_through(int thread, int last)
{
    int kept = 0;
    for (int i = 0; i < delayed_count; i++)
        if (i > last || delayed[i].thread != thread)
            delayed[kept++] = delayed[i];
    delayed_count = kept;
}

void atomics_publish_stores(void)
{
    publish_through(explorer_self->index, delayed_count);
}

bool atomics_has_delayed_stores(void)
{
    for (int i = 0; i < delayed_count; i++)
        if (delayed[i].thread == explorer_self->index)
            return true;
    return false;
}

static int delayed_at(const volatile void *address)
{
    for (int i = 0; i < delayed_count; i++)
        if (delayed[i].address == address)
            return i;
    return -1;
}

static void publish_at(const volatile void *address)
{
    int index = delayed_at(address);
    if (index >= 0)
        publish_through(delayed[index].thread, index);
}

static bool acquires(int order)
{
    return order != __ATOMIC_RELAXED && order != __ATOMIC_RELEASE;
}

static bool releases(int order)
{
    return order >= __ATOMIC_RELEASE;
}

static void take_clock(const vector_clock *clock, int order)
{
    struct thread *self = explorer_self;
    races_join(acquires(order) ? &self->clock : &self->acquired_by_fence, clock);
}

static void leave_clock(const volatile void *address, int order)
{
    struct thread *self = explorer_self;
    races_join(races_clock_of(address), releases(order) ? &self->clock : &self->released_by_fence);
    races_tick();
}

static uint64_t load(place at, const volatile void *address, size_t size, uint64_t value, int order)
{
    explorer_self->has_loaded_since_store = true;
    int index = delayed_at(address);
    struct delayed_store *store = index < 0 ? NULL : &delayed[index];
    if (store && store->thread != explorer_self->index) {
        bool may_miss = store->time > explorer_self->clock.of[store->thread] &&
                        store->old_value != value && store->stale_reads++ < MOST_STALE_READS;
        if (may_miss && policy_reads_stale()) {
            trace_access(at, "stale", address, size, (int64_t)store->old_value);
            take_clock(&store->old_clock, order);
            races_access(at, address, size, ATOMIC | READ);
            return store->old_value;
        }
        publish_at(address);
    }
    trace_access(at, "load", address, size, (int64_t)value);
    take_clock(races_clock_of(address), order);
    races_access(at, address, size, ATOMIC | READ);
    return value;
}

static void store(place at, volatile void *address, size_t size, uint64_t old, uint64_t new,
                  int order)
{
    struct thread *self = explorer_self;
    trace_access(at, "store", address, size, (int64_t) new);
    races_access(at, address, size, ATOMIC | WRITE);
    publish_at(address);
    vector_clock *clock = races_clock_of(address);
    self->has_loaded_since_store &= atomics_has_delayed_stores();
    if (order == __ATOMIC_SEQ_CST || delayed_count == MOST_DELAYED)
        atomics_publish_stores();
    else
        delayed[delayed_count++] = (struct delayed_store){
            address, self->index, 0, self->clock.of[self->index], old, *clock};
    if (releases(order))
        *clock = (vector_clock){0};
    leave_clock(address, order);
    if (old != new)
        explorer_has_changed_something();
}

static void update(place at, volatile void *address, size_t size, uint64_t old, uint64_t new,
                   int order, bool has_written)
{
    trace_access(at, has_written ? "exchange" : "load", address, size, (int64_t)old);
    if (has_written)
        trace_access(at, "store", address, size, (int64_t) new);
    publish_at(address);
    atomics_publish_stores();
    take_clock(races_clock_of(address), order);
    races_access(at, address, size, ATOMIC | (has_written ? WRITE : READ));
    if (has_written)
        leave_clock(address, order);
    if (old != new)
        explorer_has_changed_something();
}

static bool steps(enum step_kind kind, place at)
{
    if (explorer_self)
        explorer_step_of(kind, at);
    return explorer_self;
}

// ---- What the compiler calls --------------------------------------------------------------------
// gcc may add flags of its own above an order's low bits.

#define ORDER(order) ((order)&7)

#define UPDATE(bits, name, builtin)                                                         \
    uint##bits##_t __tsan_atomic##bits##_##name(uint##bits##_t *at, uint##bits##_t operand, \
                                                int order)                                  \
    {                                                                                       \
        bool is_explored = steps(kind_of_update(order), CALLER);                            \
        uint##bits##_t old = builtin(at, operand, __ATOMIC_SEQ_CST);                        \
        if (is_explored)                                                                    \
            update(CALLER, at, sizeof *at, old, *at, ORDER(order), true);                   \
        return old;                                                                         \
    }

#define ATOMICS(bits, type)                                                                   \
    type __tsan_atomic##bits##_load(const type *at, int order)                                \
    {                                                                                         \
        bool is_explored = steps(ONLY_LOADS, CALLER);                                         \
        type value = __atomic_load_n(at, __ATOMIC_SEQ_CST);                                   \
        return is_explored ? (type)load(CALLER, at, sizeof *at, value, ORDER(order)) : value; \
    }                                                                                         \
    void __tsan_atomic##bits##_store(type *at, type value, int order)                         \
    {                                                                                         \
        if (steps(ORDINARY, CALLER))                                                          \
            store(CALLER, at, sizeof *at, *at, value, ORDER(order));                          \
        __atomic_store_n(at, value, __ATOMIC_SEQ_CST);                                        \
    }                                                                                         \
    static type swap_if##bits(place from, type *at, type expected, type value, int order)     \
    {                                                                                         \
        bool is_explored = steps(ORDINARY, from);                                             \
        type old = __sync_val_compare_and_swap(at, expected, value);                          \
        if (is_explored)                                                                      \
            update(from, at, sizeof *at, old, *at, order, old == expected);                   \
        return old;                                                                           \
    }                                                                                         \
    type __tsan_atomic##bits##_compare_exchange_val(type *at, type expected, type value,      \
                                                    int order, int on_failure)                \
    {                                                                                         \
        return swap_if##bits(CALLER, at, expected, value, stronger(order, on_failure));       \
    }                                                                                         \
    int __tsan_atomic##bits##_compare_exchange_strong(type *at, type *expected, type value,   \
                                                      int order, int on_failure)              \
    {                                                                                         \
        type wanted = *expected;                                                              \
        *expected = swap_if##bits(CALLER, at, wanted, value, stronger(order, on_failure));    \
        return *expected == wanted;                                                           \
    }                                                                                         \
    int __tsan_atomic##bits##_compare_exchange_weak(type *, type *, type, int, int)           \
        __attribute__((alias("__tsan_atomic" #bits "_compare_exchange_strong")));             \
    UPDATE(bits, exchange, __atomic_exchange_n)                                               \
    UPDATE(bits, fetch_add, __atomic_fetch_add)                                               \
    UPDATE(bits, fetch_sub, __atomic_fetch_sub)                                               \
    UPDATE(bits, fetch_and, __atomic_fetch_and)                                               \
    UPDATE(bits, fetch_or, __atomic_fetch_or)                                                 \
    UPDATE(bits, fetch_xor, __atomic_fetch_xor)                                               \
    UPDATE(bits, fetch_nand, __atomic_fetch_nand)

static enum step_kind kind_of_update(int order)
{
    return ORDER(order) == __ATOMIC_RELEASE ? MINOR : ORDINARY;
}

static int stronger(int on_success, int on_failure)
{
    if (acquires(ORDER(on_success)) || !acquires(ORDER(on_failure)))
        return ORDER(on_success);
    return releases(ORDER(on_success)) ? __ATOMIC_ACQ_REL : __ATOMIC_ACQUIRE;
}

// NOLINTBEGIN(bugprone-macro-parentheses, readability-non-const-parameter)
ATOMICS(8, uint8_t)
ATOMICS(16, uint16_t)
ATOMICS(32, uint32_t)
ATOMICS(64, uint64_t)
// NOLINTEND(bugprone-macro-parentheses, readability-non-const-parameter)

void __tsan_atomic_thread_fence(int order)
{
    __atomic_thread_fence(__ATOMIC_SEQ_CST);
    if (!steps(ORDINARY, CALLER))
        return;
    struct thread *self = explorer_self;
    if (acquires(ORDER(order)))
        races_join(&self->clock, &self->acquired_by_fence);
    if (releases(ORDER(order))) {
        self->released_by_fence = self->clock;
        races_tick();
    }
    if (ORDER(order) == __ATOMIC_SEQ_CST)
        atomics_publish_stores();
}

void __tsan_atomic_signal_fence(int order)
{
    (void)order;
}
