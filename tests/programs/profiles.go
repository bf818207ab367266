// SPDX-License-Identifier: GPL-2.0-or-later
// Writes the profiles of Go's runtime into the current folder, after some CPU time of each of two jobs.
package main

import (
	"context"
	"os"
	"runtime"
	"runtime/pprof"
	"sort"
	"syscall"
	"time"
)

var kept [][]int

func mix(n int) int { return n*31 ^ n>>3 }

func fibonacci(n int) int {
	if n < 2 {
		return mix(n)
	}
	return fibonacci(n-1) + fibonacci(n-2)
}

func shuffle() {
	numbers := make([]int, 5000)
	for i := range numbers {
		numbers[i] = mix(i * 7919 % 5003)
	}
	sort.Ints(numbers)
	kept = append(kept[:len(kept)%50], numbers)
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	return time.Duration(usage.Utime.Nano())
}

func work(name string, step func(), done chan bool) {
	pprof.Do(context.Background(), pprof.Labels("job", name), func(context.Context) {
		for end := cpuTime() + 300*time.Millisecond; cpuTime() < end; {
			step()
		}
	})
	done <- true
}

func create(name string) *os.File {
	file, err := os.Create(name + ".pprof")
	if err != nil {
		panic(err)
	}
	return file
}

func main() {
	runtime.MemProfileRate = 4096
	runtime.SetBlockProfileRate(1)
	done := make(chan bool)
	pprof.StartCPUProfile(create("cpu"))
	go work("sum", func() { fibonacci(22) }, done)
	<-done
	go work("sort", shuffle, done)
	<-done
	pprof.StopCPUProfile()
	runtime.GC()
	for _, name := range []string{"heap", "allocs", "block", "goroutine"} {
		pprof.Lookup(name).WriteTo(create(name), 0)
	}
	pprof.Lookup("goroutine").WriteTo(create("text"), 1)
}
