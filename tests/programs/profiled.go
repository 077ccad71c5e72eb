// Writes Go's own CPU and heap profiles of itself.
package main

import (
	"os"
	"runtime"
	"runtime/pprof"
	"syscall"
)

var kept, dropped []byte
var sum int

//go:noinline
func keep() { kept = make([]byte, 1<<20) }

//go:noinline
func drop() { dropped = make([]byte, 4<<20); dropped = nil }

//go:noinline
func spin() {
	for usage := (syscall.Rusage{}); usage.Utime.Nano() < 200e6; {
		for i := 0; i < 1e6; i++ {
			sum += i * i
		}
		syscall.Getrusage(syscall.RUSAGE_SELF, &usage)
	}
}

func create(path string) *os.File {
	file, err := os.Create(path)
	if err != nil {
		panic(err)
	}
	return file
}

func main() {
	runtime.MemProfileRate = 1
	keep()
	drop()
	runtime.GC()
	pprof.WriteHeapProfile(create("heap"))
	pprof.StartCPUProfile(create("cpu"))
	spin()
	pprof.StopCPUProfile()
}
