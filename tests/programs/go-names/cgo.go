// SPDX-License-Identifier: GPL-2.0-or-later

package main

// int in_c(int value) { return value + 1; }
import "C"

func init() {
	sink = int(C.in_c(1))
}
