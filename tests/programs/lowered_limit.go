// Lowers its limit on address space, and at once maps half of it.
package main

import "syscall"

func main() {
	const limit = 4 << 30
	if err := syscall.Setrlimit(syscall.RLIMIT_AS, &syscall.Rlimit{Cur: limit, Max: limit}); err != nil {
		panic(err)
	}
	if _, err := syscall.Mmap(-1, 0, limit/2, syscall.PROT_NONE, syscall.MAP_PRIVATE|syscall.MAP_ANON); err != nil {
		panic(err)
	}
}
