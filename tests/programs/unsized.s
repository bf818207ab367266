/* SPDX-License-Identifier: GPL-2.0-or-later */
/* Symbols without a useful size, as hand-written assembly has them. The labels that start with
 * "at_" only tell the test where to ask, and are removed before it does. */
	.text
	.macro function name
	.globl \name
	.type \name, @function
\name:
	.endm

	function size_zero
	ret
	.cfi_startproc
at_after_size_zero:
	.fill 8, 1, 0x90
	.cfi_endproc

	function size_one
	ret
	.size size_one, 1
at_after_size_one:
	.fill 8, 1, 0x90

	function with_entry
	.cfi_startproc
	nop
inner_label:
	nop
at_with_entry:
	ret
	.cfi_endproc
at_after_entry:
	.fill 8, 1, 0x90

	function bare
	nop
at_bare:
	ret

	function last
	ret
	.size last, 1

	.section .note.GNU-stack, "", @progbits
