// Traces a child of its own to its end, and prints the child's status. With an argument, it first
// prints how often it is stopped in a hundred system calls.
package main

import (
	"fmt"
	"os"
	"os/exec"
	"runtime"
	"syscall"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func switches() int64 {
	var usage syscall.Rusage
	check(syscall.Getrusage(syscall.RUSAGE_THREAD, &usage))
	return usage.Nvcsw
}

func main() {
	runtime.LockOSThread()
	if len(os.Args) > 1 {
		before := switches()
		for i := 0; i < 10000; i++ {
			syscall.Getppid()
		}
		fmt.Println((switches() - before) / 100)
	}
	child := exec.Command("sh", "-c", "exit 5")
	child.SysProcAttr = &syscall.SysProcAttr{Ptrace: true}
	check(child.Start())
	var status syscall.WaitStatus
	for {
		_, err := syscall.Wait4(child.Process.Pid, &status, 0, nil)
		check(err)
		if status.Exited() {
			break
		}
		check(syscall.PtraceCont(child.Process.Pid, 0))
	}
	fmt.Println(status.ExitStatus())
}
