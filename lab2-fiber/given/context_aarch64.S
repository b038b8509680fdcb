/* The context switch for 64-bit Arm (AAPCS64). See context.h.
 *
 * A switch is a function call, so the caller has already saved every register but these:
 *
 *     registers ->   0  x29 (frame pointer), x30 (where to go on)
 *                   16  x19 to x28
 *                   96  d8 to d15
 *                  160  fpcr
 */
#define FRAME 176

    .macro function name
    .globl \name
    .hidden \name
    .type \name, %function
    .p2align 5
\name:
    .cfi_startproc
    .endm

    .macro end name
    .cfi_endproc
    .size \name, . - \name
    .endm

    .macro callee_saved operation
    \operation x19, x20, [sp, #16]
    \operation x21, x22, [sp, #32]
    \operation x23, x24, [sp, #48]
    \operation x25, x26, [sp, #64]
    \operation x27, x28, [sp, #80]
    \operation d8, d9, [sp, #96]
    \operation d10, d11, [sp, #112]
    \operation d12, d13, [sp, #128]
    \operation d14, d15, [sp, #144]
    .endm

    .text

/* x0 = context, x1 = stack, x2 = size, x3 = entry */
function weft__context_make
    add x9, x1, x2
    sub x9, x9, #FRAME + 16
    adr x10, .Lfirst_run
    stp xzr, x10, [x9]              /* x29 = 0 ends a walk along frame pointers */
    str x3, [x9, #16]               /* x19 carries entry */
    mrs x10, fpcr
    str x10, [x9, #160]
    str x9, [x0]
    ret
end weft__context_make

function weft__context_start
    .cfi_undefined x30              /* backtraces stop here */
    nop                             /* debuggers look just before a return address */
.Lfirst_run:
    blr x19
    brk #0
end weft__context_start

/* x0 = from, x1 = to */
function weft__context_switch
    stp x29, x30, [sp, #-FRAME]!
    .cfi_def_cfa_offset FRAME
    .cfi_rel_offset x29, 0
    .cfi_rel_offset x30, 8
    callee_saved stp
    mrs x10, fpcr
    str x10, [sp, #160]

    mov x9, sp
    str x9, [x0]
    ldr x9, [x1]
    mov sp, x9                      /* from here on, this is the other fiber */

    ldr x11, [sp, #160]
    cmp x10, x11
    b.eq 1f                         /* writing fpcr stalls the pipeline */
    msr fpcr, x11
1:  callee_saved ldp
    ldp x29, x30, [sp], #FRAME
    .cfi_def_cfa_offset 0
    .cfi_restore x29
    .cfi_restore x30
    mov w0, #0
    ret
end weft__context_switch

/* x0 = context, x1 = frames, w2 = capacity, x3 = fn */
function weft__context_unwind
    stp x19, x30, [sp, #-16]!
    ldr x19, [x0]
    .cfi_def_cfa x19, FRAME         /* describe the suspended frame instead of our own */
    .cfi_offset x29, -FRAME
    .cfi_offset x30, -FRAME + 8
    .cfi_offset x19, -FRAME + 16
    mov x0, x1
    mov w1, w2
    blr x3
    ldp x19, x30, [sp], #16
    ret
end weft__context_unwind

    .section .rodata
    .globl weft__context_backend
    .hidden weft__context_backend
weft__context_backend:
    .asciz "aarch64"

    .section .note.GNU-stack, "", %progbits
