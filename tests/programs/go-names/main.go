// SPDX-License-Identifier: GPL-2.0-or-later

// Spins in a function that is inlined two levels deep.
package main

var sink int

func inner(value int) int {
	return value*value ^ value>>3
}

func middle(value int) int {
	return inner(value) + inner(value+1)
}

//go:noinline
func outer(count int) {
	for i := 0; i < count; i++ {
		sink += middle(i)
	}
}

func main() {
	outer(100000000)
}
