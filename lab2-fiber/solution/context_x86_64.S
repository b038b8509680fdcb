/* The context switch for x86-64. On aarch64, leave this file as it is.
 * given/context.h has the contract, and given/frame_x86_64.h the frame. */
#include "assembly.inc"

/* int weft__context_switch(weft__context *from, const weft__context *to)
 *
 * `from` is in rdi and `to` in rsi, and the result goes in eax. Leaves a weft__frame on this stack
 * and its address in from->registers, and goes on from the frame at to->registers. */
switching_function weft__context_switch
    // BEGIN TASK 2.7
    /* The call has pushed the return address. */
    push %rbp
    push %rbx
    push %r12
    push %r13
    push %r14
    push %r15
    sub $8, %rsp
    stmxcsr (%rsp)
    fnstcw 4(%rsp)

    mov %rsp, (%rdi)                /* from->registers = rsp */
    mov (%rsi), %rsp                /* rsp = to->registers: from here on, we are the other context */

    ldmxcsr (%rsp)
    fldcw 4(%rsp)
    add $8, %rsp
    pop %r15
    pop %r14
    pop %r13
    pop %r12
    pop %rbx
    pop %rbp

    xor %eax, %eax                  /* the result, 0 */
    pop %rcx                        /* these two do what ret does, but the CPU would predict */
    jmp *%rcx                       /* a ret to go back to the context that we have left */
    // END TASK
end weft__context_switch

/* Where the first switch to a context goes on, with the registers of its first frame. Calls the
 * context's entry function, which never returns. */
outermost_function weft__context_start
    // BEGIN TASK 2.8
    call *%rbx
    // END TASK
end weft__context_start
