// SPDX-License-Identifier: GPL-2.0-or-later

// Spends 60, 30 and 10 percent of its work in three functions, for argv[1] seconds of CPU time.
package main

import (
	"math/rand"
	"os"
	"strconv"
	"syscall"
)

//go:noinline
func spin(rounds int) (sum int) {
	for i := 0; i < rounds; i++ {
		sum += i ^ sum>>3
	}
	return sum
}

//go:noinline
func sixty(tenth int) int { return spin(6 * tenth) }

//go:noinline
func thirty(tenth int) int { return spin(3 * tenth) }

//go:noinline
func ten(tenth int) int { return spin(tenth) }

func main() {
	seconds, _ := strconv.ParseInt(os.Args[1], 10, 64)
	for usage := (syscall.Rusage{}); usage.Utime.Sec < seconds; {
		tenth := 20000 + rand.Intn(40000)
		sixty(tenth)
		thirty(tenth)
		ten(tenth)
		syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	}
}
