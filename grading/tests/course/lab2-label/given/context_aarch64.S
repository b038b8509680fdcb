    .text
    .globl label_back_end
label_back_end:
    mov w0, #1
    ret
    .section .note.GNU-stack, "", %progbits
