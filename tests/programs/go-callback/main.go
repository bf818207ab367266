// SPDX-License-Identifier: GPL-2.0-or-later

// Go calls C, which calls back into Go, twice over. The stack of the goroutine grows on the way,
// and so moves.
package main

// void c_outer (int depth);
// void c_start_thread (void);
import "C"

var sum int

//go:noinline
func grow(depth int) int {
	var filler [100]int
	if depth > 0 {
		filler[depth%100] = grow(depth - 1)
	}
	return filler[sum&63]
}

//go:noinline
func spin() {
	for i := 0; i < 30000000; i++ {
		sum += i ^ sum
	}
}

//export goBack
func goBack(depth C.int) {
	if depth > 0 {
		C.c_outer(depth - 1)
		return
	}
	grow(200)
	spin()
}

func main() {
	C.c_outer(1)
	C.c_start_thread()
}
