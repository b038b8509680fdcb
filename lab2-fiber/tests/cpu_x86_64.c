#include <ucontext.h>

#include "registers.h"

static const struct slot slots[] = {
    {.name = "the return address", .offset = offsetof(weft__frame, return_address), .size = 8},
    REGISTER_SLOT(rbp),
    REGISTER_SLOT(rbx),
    REGISTER_SLOT(r12),
    REGISTER_SLOT(r13),
    REGISTER_SLOT(r14),
    REGISTER_SLOT(r15),
    {"mxcsr", offsetof(weft__frame, mxcsr), 4, 0xffc0, {0x3f80, 0xdf80}},
    {"the x87 control word", offsetof(weft__frame, x87_control), 2, 0x0f3f, {0x077f, 0x0a7f}},
    {0},
};

const struct cpu cpu = {slots, &slots[0],           &slots[1],
                        "rsp", .pushed_by_call = 8, .frame_alignment = 8};

uintptr_t *interrupted_at(void *signal_context)
{
    return (uintptr_t *)&((ucontext_t *)signal_context)->uc_mcontext.gregs[REG_RIP];
}

void read_control_state(weft__frame *frame)
{
    frame->mxcsr = weft__read_mxcsr();
    frame->x87_control = weft__read_x87_control();
}
