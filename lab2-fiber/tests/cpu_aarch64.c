#include <ucontext.h>

#include "registers.h"

static const struct slot slots[] = {
    {.name = "x30 (the return address)", .offset = offsetof(weft__frame, x30), .size = 8},
    REGISTER_SLOT(x29),
    REGISTER_SLOT(x19),
    REGISTER_SLOT(x20),
    REGISTER_SLOT(x21),
    REGISTER_SLOT(x22),
    REGISTER_SLOT(x23),
    REGISTER_SLOT(x24),
    REGISTER_SLOT(x25),
    REGISTER_SLOT(x26),
    REGISTER_SLOT(x27),
    REGISTER_SLOT(x28),
    REGISTER_SLOT(d8),
    REGISTER_SLOT(d9),
    REGISTER_SLOT(d10),
    REGISTER_SLOT(d11),
    REGISTER_SLOT(d12),
    REGISTER_SLOT(d13),
    REGISTER_SLOT(d14),
    REGISTER_SLOT(d15),
    {"fpcr", offsetof(weft__frame, fpcr), 8, 0x7c00000, {0x0400000, 0x1800000}},
    {0},
};

const struct cpu cpu = {slots, &slots[0],           &slots[1],
                        "sp",  .pushed_by_call = 0, .frame_alignment = 16};

uintptr_t *interrupted_at(void *signal_context)
{
    return (uintptr_t *)&((ucontext_t *)signal_context)->uc_mcontext.pc;
}

void read_control_state(weft__frame *frame)
{
    frame->fpcr = weft__read_fpcr();
}
