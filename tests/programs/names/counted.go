// Calls one function 1000 times.
package main

var total int

//go:noinline
func step(n int) {
	total += n
}

func main() {
	for i := 0; i < 1000; i++ {
		step(i)
	}
}
