/* See registers.h. The test's own registers wait in a variable, where no switch can lose them. */
#include "assembly.inc"

    .lcomm own, 80

/* Between the CPU and the struct registers at `base`, all but the return address and the result. */
    .macro store base
    .set offset, 8
    .irp register, r15, r14, r13, r12, rbx, rbp
    mov %\register, offset(\base)
    .set offset, offset + 8
    .endr
    stmxcsr (\base)
    fnstcw 4(\base)
    mov %rsp, 64(\base)
    .endm

    .macro load base
    .set offset, 8
    .irp register, r15, r14, r13, r12, rbx, rbp
    mov offset(\base), %\register
    .set offset, offset + 8
    .endr
    ldmxcsr (\base)
    fldcw 4(\base)
    mov 64(\base), %rsp
    .endm

switching_function probe_switch
    lea own(%rip), %rax
    store %rax
    load %rdx
    mov $-1, %rax
    call weft__context_switch
label probe_return
    lea probe_return(%rip), %rcx
    jmp 1f
label probe_landing
    lea probe_landing(%rip), %rcx
1:  lea probe_seen(%rip), %rdx
    store %rdx
    mov %rcx, 56(%rdx)
    mov %rax, 72(%rdx)
    lea own(%rip), %rax
    load %rax
    ret
end probe_switch
