/* See registers.h. The test's own registers wait in a variable, where no switch can lose them. */
#include "assembly.inc"

    .local own
    .comm own, 192, 16

    .macro address register, symbol
    adrp \register, \symbol
    add \register, \register, :lo12:\symbol
    .endm

    .macro each operation, base
    .set offset, 0
    .irp register, x29, x30, x19, x20, x21, x22, x23, x24, x25, x26, x27, x28, d8, d9, d10, d11, d12, d13, d14, d15
    \operation \register, [\base, #offset]
    .set offset, offset + 8
    .endr
    .endm

/* Between the CPU and the struct registers at `base`, all but the result. */
    .macro store base
    each str, \base
    mrs x10, fpcr
    str x10, [\base, #160]
    mov x10, sp
    str x10, [\base, #176]
    .endm

    .macro load base
    each ldr, \base
    ldr x10, [\base, #160]
    msr fpcr, x10
    ldr x10, [\base, #176]
    mov sp, x10
    .endm

switching_function probe_switch
    address x9, own
    store x9
    load x2
    bl weft__context_switch
label probe_return
    address x30, probe_return
    b 1f
label probe_landing
    address x30, probe_landing
1:  address x9, probe_seen
    store x9
    str x0, [x9, #184]
    address x9, own
    load x9
    ret
end probe_switch
