// One function runs, one runs only inlined, and one never does.
package main

import "os"

//go:noinline
func tested(x int) int { return x * 3 }

//go:noinline
func neverTested(x int) int { return x * 5 }

func small(x int) int { return x + 1 }

var later = small

func main() {
	if n := tested(small(len(os.Args))); n > 50 {
		println(neverTested(later(n)))
	}
}
