// Spends 60, 30 and 10 per cent of its CPU time in sixty, thirty and ten.
package main

import (
	"runtime"
	"syscall"
	"unsafe"
)

const threadClock = 3

func cpuTime() int64 {
	var time syscall.Timespec
	syscall.RawSyscall(syscall.SYS_CLOCK_GETTIME, threadClock, uintptr(unsafe.Pointer(&time)), 0)
	return time.Nano()
}

// A leaf with no frame, whose caller a walk by frame pointers would miss.
//
//go:noinline
func spin(value uint64) uint64 {
	for i := 0; i < 20000; i++ {
		value *= value + 3
	}
	return value
}

//go:noinline
func burn(ms int64) {
	for end := cpuTime() + ms*1e6; cpuTime() < end; {
		spin(1)
	}
}

//go:noinline
func sixty() { burn(240) }

//go:noinline
func thirty() { burn(120) }

//go:noinline
func ten() { burn(40) }

func main() {
	runtime.LockOSThread()
	sixty()
	thirty()
	ten()
}
