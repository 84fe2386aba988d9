// More goroutines than threads call small functions and check the result, so that the runtime
// keeps preempting them by signal. It says "ready", runs until SIGTERM, and says "ok".
package main

import (
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
	"time"
)

const prSetPtracer = 0x59616d61

//go:noinline
func halve(x int64) int64 {
	if x < 0 {
		return -halve(-x)
	}
	return x / 2
}

// It has no stack check, and no instruction that is as long as a jump.
//
//go:noinline
func add(x, y int64) int64 {
	return x + y
}

type record struct {
	padding [40]int64
	last    int64
}

// Its first instruction is long enough, but faults.
//
//go:noinline
func last(r *record) int64 {
	return r.last
}

func recoverFromFault() {
	defer func() { _ = recover() }()
	last(nil)
}

// The collector preempts every goroutine.
func collect() {
	for {
		runtime.GC()
		recoverFromFault()
		time.Sleep(time.Millisecond)
	}
}

func work() {
	for x := int64(0); ; x++ {
		for i := int64(0); i < 100; i = add(i, 1) {
		}
		if halve(add(x, x)) != x || halve(-2*x) != -x {
			os.Stdout.WriteString("wrong: result\n")
			os.Exit(1)
		}
	}
}

func main() {
	syscall.RawSyscall(syscall.SYS_PRCTL, prSetPtracer, ^uintptr(0), 0)
	runtime.GOMAXPROCS(2)
	stop := make(chan os.Signal, 1)
	signal.Notify(stop, syscall.SIGTERM)
	time.Sleep(time.Millisecond) // The first timer opens descriptors.
	for i := 0; i < 4; i++ {
		go work()
	}
	go collect()
	os.Stdout.WriteString("ready " + strconv.Itoa(os.Getpid()) + "\n")
	<-stop
	os.Stdout.WriteString("ok\n")
}
