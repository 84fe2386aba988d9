// Stacks that grow and move, preemption by signal, a collector that scans every frame, and a
// runtime that reads its own return addresses.
package main

import (
	"fmt"
	"os"
	"runtime"
	"sync"
	"time"
)

const goroutines, depth, spins = 50, 2000, 100000

//go:noinline
func leaf(value int) int {
	return value + 1
}

//go:noinline
func callerName() string {
	pc, _, _, _ := runtime.Caller(1)
	return runtime.FuncForPC(pc).Name()
}

//go:noinline
func descend(levels int, onStack *int) string {
	var local [8]int
	if levels == 1 {
		*onStack++
		return callerName()
	}
	local[levels%8] = *onStack
	name := descend(levels-1, &local[levels%8])
	*onStack = local[levels%8]
	return name
}

//go:noinline
func dereference(pointer *int) (recovered bool) {
	defer func() { recovered = recover() != nil }()
	return load(pointer) < 0
}

//go:noinline
func load(pointer *int) int {
	return *pointer
}

func main() {
	go func() {
		for {
			runtime.GC()
			time.Sleep(time.Millisecond)
		}
	}()
	var group sync.WaitGroup
	results := make([]string, goroutines)
	for i := range results {
		group.Add(1)
		go func(result *string) {
			defer group.Done()
			mark, count := 0, 0
			name := descend(depth, &mark)
			for count < spins {
				count = leaf(count)
			}
			*result = fmt.Sprint(name, mark, count, dereference(nil))
		}(&results[i])
	}
	group.Wait()
	fmt.Println(results)
	fmt.Fprintln(os.Stderr, "expect * main.descend", goroutines*depth)
	fmt.Fprintln(os.Stderr, "expect * main.leaf", goroutines*spins)
	fmt.Fprintln(os.Stderr, "expect * main.callerName", goroutines)
	fmt.Fprintln(os.Stderr, "expect * main.load", goroutines)
}
