/* Calls the assembly switch with a known value in every register, and says in words what became of
 * them. Nothing here relies on the switch being right: a wild jump or a crash ends in a message. */
#ifndef REGISTERS_H
#define REGISTERS_H

#include "context.h"
#include "harness.h"

#if defined(__x86_64__)
#include "frame_x86_64.h"
#else
#include "frame_aarch64.h"
#endif

/* One field of a weft__frame. */
struct slot {
    const char *name;
    size_t offset, size;
    /* Only for floating-point control state: the bits that matter, and two unusual settings. */
    uint64_t control_bits, settings[2];
};

#define REGISTER_SLOT(field)                                              \
    {                                                                     \
        .name = #field, .offset = offsetof(weft__frame, field), .size = 8 \
    }

/* What differs between CPUs, from cpu_x86_64.c or cpu_aarch64.c. */
extern const struct cpu {
    const struct slot *slots; /* ends with one that has no name */
    const struct slot *return_address, *frame_pointer;
    const char *stack_pointer;
    size_t pushed_by_call;  /* bytes */
    size_t frame_alignment; /* below which the CPU faults, or is slow */
} cpu;

/* Where the instruction pointer is, in a signal handler's third argument. */
uintptr_t *interrupted_at(void *signal_context);

/* Fills in the frame's floating-point control state, from the caller's. */
void read_control_state(weft__frame *frame);

/* The registers at one moment. probe_x86_64.S and probe_aarch64.S know this layout. */
struct registers {
    weft__frame frame;
    char *stack_pointer;
    long result;
};

/* Loads `before`, and calls the switch. It returns, with the caller's registers, once the switch
 * has gone on at probe_landing or has come back to probe_return. probe_seen is what it left. */
void probe_switch(weft__context *from, const weft__context *to, const struct registers *before);
void probe_landing(void);
void probe_return(void);
extern struct registers probe_seen;

/* ---- Task 2.7. Each makes one switch, to a frame that the test has forged. ---- */

void check_switch_saves(void);
void check_switch_restores(void);
void check_switch_keeps_control_state(void);

/* ---- Task 2.8. Each makes one context. ---- */

void check_first_frame_reaches_entry(void);
void check_first_frame_is_aligned(void);
void check_first_frame_has_control_state(void);

#endif
