/* Backtraces of suspended contexts on x86-64. See context.h. */
#include "assembly.inc"

/* rdi = context, rsi = frames, edx = capacity, rcx = fn */
function weft__context_unwind
    push %rbx
    mov (%rdi), %rbx
    .cfi_def_cfa %rbx, 64           /* describe the suspended weft__frame instead of our own */
    .cfi_offset %rbp, -16
    .cfi_offset %rbx, -24
    .cfi_offset %r12, -32
    .cfi_offset %r13, -40
    .cfi_offset %r14, -48
    .cfi_offset %r15, -56
    mov %rsi, %rdi
    mov %edx, %esi
    call *%rcx
    pop %rbx
    no_caller
    ret
end weft__context_unwind
