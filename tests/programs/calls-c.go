// SPDX-License-Identifier: GPL-2.0-or-later

// Spends its time in C code that Go calls.
package main

/*
#include "spin.h"

KEEP void c_inner (void) { spin_ms (60); }
KEEP void c_outer (void) { c_inner (); NO_TAIL_CALL (); }
*/
import "C"

//go:noinline
func callC() {
	C.c_outer()
}

func main() {
	callC()
}
