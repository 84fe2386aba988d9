# Control flow and machine code that mislead tracers.
load ../helpers
load ../hazards

@test "calls from code with no probes belong to the nearest probed function" {
    BUILDS='O0 O2 static musl' OPTIONS='-x hidden_*' hazard callbacks
}

@test "C++ exceptions and rethrows" {
    hazard exceptions
}

@test "pthread_exit and cancellation" {
    hazard thread_unwinding
}

@test "longjmp, and siglongjmp out of a handler" {
    hazard long_jumps
}

@test "swapcontext fibers resumed on other threads" {
    hazard fibers swapcontext
}

@test "swapcontext fibers in a library that is loaded later" {
    compile libplugin.so hazards/fibers.c "$(assembly hazards/fibers.S)" -shared -fPIC -Wl,-Bsymbolic
    BUILDS=O2 hazard plugin_host swapcontext
}

@test "hand-written fibers resumed on other threads" {
    hazard fibers by-hand
}

@test "backtrace and __builtin_return_address" {
    hazard return_addresses
}

@test "dlsym(RTLD_NEXT) and ORIGIN" {
    BUILDS=$DYNAMIC_BUILDS FLAGS='-Llib -lfirst' hazard loader_callers
}

@test "direct, conditional, indirect and mutual tail calls" {
    hazard tail_calls
}

@test "tail calls through the PLT" {
    BUILDS=$DYNAMIC_BUILDS FLAGS='-Llib -lfirst' hazard plt_tail_calls
}

recursion_counts_once() {
    assert_json '(named("down").total_ns // 0) <= .wall_ns'
    assert_json '.time_source == "samples" or named("down").total_ns <= named("main").total_ns'
}

@test "recursion 100,000 deep" {
    THEN=recursion_counts_once hazard recursion
}

@test "branches, jump tables and computed gotos into a probe's bytes" {
    hazard branch_targets
}

@test "a landing pad next to a return" {
    hazard landing_pad
}

@test "cold parts, and jumps into the middle of another function" {
    hazard shared_code
}

@test "loops back to a function's first byte" {
    hazard entry_loops
}

@test "one-byte functions, and a call as the first instruction" {
    hazard tiny_functions
}

@test "operands relative to the program counter" {
    hazard relative_operands
}

@test "text beyond the reach of one stub area" {
    FLAGS=-Wl,--section-start=.far=0x140000000 hazard far_text
}

@test "IFUNC, endbr64, data in text and undecodable instructions" {
    hazard odd_code
}

@test "live scratch registers, flags, vectors, x87, errno and the red zone" {
    hazard live_registers
}

@test "faults in displaced instructions" {
    hazard faults
}

@test "a program that copies its own code" {
    hazard own_code copy write_copy
    HAZARD_MODES=default hazard own_code copy_stored
}

@test "a program that rewrites or checksums its own code" {
    hazard own_code rewrite checksum
}

@test "dlopen, dlclose and another library at the same address" {
    BUILDS=$DYNAMIC_BUILDS FLAGS=-Llib hazard reloading
}
