/* The context switch for x86-64 (System V). See context.h.
 *
 * A switch is a function call, so the caller has already saved every register but these:
 *
 *     registers ->  0  mxcsr, x87 control word
 *                   8  r15, r14, r13, r12, rbx, rbp
 *                  56  where to go on
 */
    .macro function name
    .globl \name
    .hidden \name
    .type \name, @function
    .p2align 5
\name:
    .cfi_startproc
    .endm

    .macro end name
    .cfi_endproc
    .size \name, . - \name
    .endm

    .macro save register
    push %\register
    .cfi_adjust_cfa_offset 8
    .cfi_rel_offset %\register, 0
    .endm

    .macro restore register
    pop %\register
    .cfi_adjust_cfa_offset -8
    .cfi_restore %\register
    .endm

    .text

/* rdi = context, rsi = stack, rdx = size, rcx = entry */
function weft__context_make
    lea -80(%rsi, %rdx), %rax       /* one frame, and 16 spare bytes that keep the alignment */
    stmxcsr (%rax)
    fnstcw 4(%rax)
    mov %rcx, 40(%rax)              /* rbx carries entry */
    movq $0, 48(%rax)               /* rbp = 0 ends a walk along frame pointers */
    lea .Lfirst_run(%rip), %rcx
    mov %rcx, 56(%rax)
    mov %rax, (%rdi)
    ret
end weft__context_make

function weft__context_start
    .cfi_undefined %rip             /* backtraces stop here */
    nop                             /* debuggers look one byte before a return address */
.Lfirst_run:
    call *%rbx
    ud2
end weft__context_start

/* rdi = from, rsi = to */
function weft__context_switch
    save rbp
    save rbx
    save r12
    save r13
    save r14
    save r15
    sub $8, %rsp
    .cfi_adjust_cfa_offset 8
    stmxcsr (%rsp)
    fnstcw 4(%rsp)

    mov %rsp, (%rdi)
    mov (%rsi), %rsp                /* from here on, this is the other fiber */

    ldmxcsr (%rsp)
    fldcw 4(%rsp)
    add $8, %rsp
    .cfi_adjust_cfa_offset -8
    restore r15
    restore r14
    restore r13
    restore r12
    restore rbx
    restore rbp
    xor %eax, %eax
    pop %rcx
    .cfi_adjust_cfa_offset -8
    .cfi_register %rip, %rcx
    jmp *%rcx                       /* ret would be predicted to go back to our own caller */
end weft__context_switch

/* edi = value */
function weft__context_return
    mov %edi, %eax
    pop %rcx
    .cfi_adjust_cfa_offset -8
    .cfi_register %rip, %rcx
    jmp *%rcx
end weft__context_return

/* rdi = context, rsi = frames, edx = capacity, rcx = fn */
function weft__context_unwind
    save rbx
    mov (%rdi), %rbx
    .cfi_remember_state
    .cfi_def_cfa %rbx, 64           /* describe the suspended frame instead of our own */
    .cfi_offset %rbp, -16
    .cfi_offset %rbx, -24
    .cfi_offset %r12, -32
    .cfi_offset %r13, -40
    .cfi_offset %r14, -48
    .cfi_offset %r15, -56
    mov %rsi, %rdi
    mov %edx, %esi
    call *%rcx
    .cfi_restore_state
    restore rbx
    ret
end weft__context_unwind

    .section .rodata
    .globl weft__context_backend
    .hidden weft__context_backend
weft__context_backend:
    .asciz "x86_64"

    .section .note.GNU-stack, "", @progbits
