// SPDX-License-Identifier: GPL-2.0-or-later

// Keeps Go's runtime busy for argv[1] milliseconds of CPU time: it allocates, collects garbage,
// grows stacks, switches goroutines and reads the clock.
package main

import (
	"os"
	"strconv"
	"syscall"
	"time"
)

type tree struct{ left, right *tree }

func grow(depth int) *tree {
	if depth == 0 {
		return &tree{}
	}
	return &tree{grow(depth - 1), grow(depth - 1)}
}

//go:noinline
func frameless(n int) (sum int) {
	for i := 0; i < n; i++ {
		sum += i ^ sum>>3
	}
	return sum
}

//go:noinline
func readClock() {
	for i := 0; i < 4000; i++ {
		time.Now()
	}
}

//go:noinline
func work(results chan<- *tree) {
	frameless(400000)
	readClock()
	results <- grow(14)
}

func cpuMilliseconds() int {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return int((usage.Utime.Nano() + usage.Stime.Nano()) / 1e6)
}

func main() {
	milliseconds, _ := strconv.Atoi(os.Args[1])
	results := make(chan *tree)
	for cpuMilliseconds() < milliseconds {
		go work(results)
		go work(results)
		<-results
		<-results
	}
}
