/* Macros for assembly files, on either CPU. They write what the linker and debuggers need to know
 * about a function, so that your file holds only instructions. You need not read them. */

/* Begins a function that C can call. */
    .macro function name
    .text
    .p2align 5
    .cfi_startproc
    label \name
    .endm

/* The same, for one that moves the stack pointer without telling debuggers how. Once its first
 * instruction has run, a backtrace ends in it, instead of reading rubbish. */
    .macro switching_function name
    function \name
    .cfi_escape 0x41 /* DW_CFA_advance_loc 1 */
    no_caller
    .endm

/* The same, for one that is returned to and never called. Every backtrace ends in it. */
    .macro outermost_function name
    .text
    .p2align 5
    .cfi_startproc
    no_caller
    nop /* debuggers look just before a return address */
    label \name
    .endm

/* Ends a function. To run into this is a SIGILL. */
    .macro end name
    trap
    .cfi_endproc
    .size \name, . - \name
    .endm

    .macro label name
    .globl \name
    .hidden \name
    .type \name, %function
\name:
    .endm

/* As in C: replace this line with your code. */
#define WEFT_TODO(task) todo task

    .macro todo task
    .pushsection .rodata
.Ltask\@:
    .asciz "\task"
    .popsection
    call_todo .Ltask\@
    .endm

#if defined(__x86_64__)
    .macro no_caller
    .cfi_undefined %rip
    .endm

    .macro trap
    ud2
    .endm

    .macro call_todo text
    lea \text(%rip), %rdi
    and $-16, %rsp
    xor %eax, %eax
    call weft__todo
    .endm
#elif defined(__aarch64__)
    .macro no_caller
    .cfi_undefined x30
    .endm

    .macro trap
    udf #0
    .endm

    .macro call_todo text
    adrp x0, \text
    add x0, x0, :lo12:\text
    bl weft__todo
    .endm
#endif

/* Without this, the linker would make every stack executable. */
    .section .note.GNU-stack, "", %progbits
    .text
