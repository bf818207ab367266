# SPDX-License-Identifier: GPL-2.0-or-later
# Functions as nasm leaves them: no sizes, no unwind tables, and local labels among the symbols.
	.text
	.globl quantize, transform
	.type quantize, @function
quantize:
	test %rdi, %rdi
	jz quantize.empty
	jmp quantize.test
quantize.loop:
	dec %rdi
quantize.test:
	test %rdi, %rdi
	jnz quantize.loop
	ret
quantize.empty:
	jmp helper

	.p2align 4
transform:
	inc %rdi
transform.again:
	dec %rdi
	jnz transform.again
	ret

	.p2align 4
helper:
	xor %eax, %eax
helper.done:
	ret

	.section .note.GNU-stack, "", @progbits
