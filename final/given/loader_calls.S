/* The hooks of dlopen, dlmopen and dlsym; hooks/dlerror.c says what they are for. These functions
 * tell from their return address which library is asking, for its run path and for RTLD_NEXT. So a
 * hook must jump to them, and C cannot promise that. */

#if defined(__x86_64__)

.macro pass_on index
    endbr64
    sub     $24, %rsp
    .cfi_adjust_cfa_offset 24
    mov     %rdi, (%rsp)
    mov     %rsi, 8(%rsp)
    mov     %rdx, 16(%rsp)
    mov     $\index, %edi
    call    weft__before_loader_call
    mov     (%rsp), %rdi
    mov     8(%rsp), %rsi
    mov     16(%rsp), %rdx
    add     $24, %rsp
    .cfi_adjust_cfa_offset -24
    jmp     *%rax
.endm

#elif defined(__aarch64__)

.macro pass_on index
    hint    #34 /* bti c */
    stp     x0, x1, [sp, #-32]!
    .cfi_adjust_cfa_offset 32
    stp     x2, x30, [sp, #16]
    .cfi_rel_offset x30, 24
    mov     w0, #\index
    bl      weft__before_loader_call
    mov     x16, x0
    ldp     x2, x30, [sp, #16]
    .cfi_restore x30
    ldp     x0, x1, [sp], #32
    .cfi_adjust_cfa_offset -32
    br      x16
.endm

#endif

.macro hook name, index
    .globl  \name
    .type   \name, %function
    .p2align 4
\name:
    .cfi_startproc
    pass_on \index
    .cfi_endproc
    .size   \name, . - \name
.endm

#if defined(__x86_64__) || defined(__aarch64__)
    .text
    .hidden weft__before_loader_call
    hook    dlopen, 0
    hook    dlmopen, 1
    hook    dlsym, 2
#endif

    .section .note.GNU-stack, "", %progbits
