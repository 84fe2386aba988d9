// Spends its time in one function, which it calls ten times.
package main

var sink int

//go:noinline
func work() {
	for i := 0; i < 20000000; i++ {
		sink += i ^ sink
	}
}

func main() {
	for i := 0; i < 10; i++ {
		work()
	}
}
