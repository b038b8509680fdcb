/* vfork cannot be wrapped in C: the child would return through the wrapper's frame and overwrite
 * it before the parent does. This wrapper has no frame. hook_process.c keeps its return address. */
#if defined(__x86_64__) || defined(__aarch64__)

    .text
    .globl vfork
    .type vfork, %function
    .p2align 4
vfork:
    .cfi_startproc
#if defined(__x86_64__)
    popq %rdi
    .cfi_undefined rip
    call weft__before_vfork
    call *%rax
    movl %eax, %edi
    call weft__after_vfork
    pushq %rdx
    ret
#else
    mov x0, x30
    .cfi_undefined x30
    bl weft__before_vfork
    blr x0
    bl weft__after_vfork
    mov x30, x1
    ret
#endif
    .cfi_endproc
    .size vfork, . - vfork

#endif

    .section .note.GNU-stack, "", %progbits
