// Traces a child of its own to its end, and prints the child's status.
package main

import (
	"fmt"
	"os/exec"
	"runtime"
	"syscall"
)

func check(err error) {
	if err != nil {
		panic(err)
	}
}

func main() {
	runtime.LockOSThread()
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
