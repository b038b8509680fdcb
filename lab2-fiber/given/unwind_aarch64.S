/* Backtraces of suspended contexts on aarch64. See context.h. */
#include "assembly.inc"

/* x0 = context, x1 = frames, w2 = capacity, x3 = fn */
function weft__context_unwind
    stp x19, x30, [sp, #-16]!
    ldr x19, [x0]
    .cfi_def_cfa x19, 176           /* describe the suspended weft__frame instead of our own */
    .cfi_offset x29, -176
    .cfi_offset x30, -168
    .cfi_offset x19, -160
    mov x0, x1
    mov w1, w2
    blr x3
    ldp x19, x30, [sp], #16
    no_caller
    ret
end weft__context_unwind
