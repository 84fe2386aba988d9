# Signals and system calls, which must not notice the stops.
load ../helpers
load ../hazards

@test "no wait ends early or late" {
    hazard waits
}

@test "no transfer is cut short" {
    hazard transfers
}

@test "a large fork finishes" {
    OPTIONS='-F 10000' hazard large_fork
}

@test "the program's own SIGTRAP" {
    hazard own_traps
}

@test "thousands of signals a second, nested and on another stack" {
    hazard signal_storm
}

@test "a signal between a handler's end and its return to the kernel" {
    hazard restorer
}

@test "setuid with threads, and the program's own SIGPROF" {
    hazard libc_signals
}

@test "any signal to the process group arrives once, and does not end cyglaunch" {
    build_hazard O2 group_signals
    run --separate-stderr -0 bounded setsid -w cyglaunch -q -o out ./group_signals
    assert_equal "$output" 'received 15'
}

@test "stopping and continuing a child" {
    hazard job_control
}

@test "seccomp filters that kill" {
    hazard seccomp
}
