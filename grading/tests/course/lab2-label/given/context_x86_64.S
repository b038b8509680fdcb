    .text
    .globl label_back_end
label_back_end:
    movl $1, %eax
    ret
    .section .note.GNU-stack, "", %progbits
