// More goroutines than threads call a small function and check the result, so that the runtime
// keeps preempting them by signal. It says "ready", runs until SIGTERM, and says "ok".
package main

import (
	"os"
	"os/signal"
	"runtime"
	"strconv"
	"syscall"
)

const prSetPtracer = 0x59616d61

//go:noinline
func halve(x int64) int64 {
	if x < 0 {
		return -halve(-x)
	}
	return x / 2
}

func work() {
	for x := int64(0); ; x++ {
		if halve(2*x) != x || halve(-2*x) != -x {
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
	for i := 0; i < 8; i++ {
		go work()
	}
	os.Stdout.WriteString("ready " + strconv.Itoa(os.Getpid()) + "\n")
	<-stop
	os.Stdout.WriteString("ok\n")
}
