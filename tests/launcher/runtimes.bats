# Language runtimes and everyday commands, by default and with every library probed.
load ../helpers
load ../hazards

@test "Go: moving stacks, preemption and recovered faults" {
    compile goroutines runtimes/goroutines.go
    check_hazard default ./goroutines
    check_hazard times ./goroutines
    check_hazard counts ./goroutines
}

@test "Rust: panics that are caught" {
    compile panics runtimes/panics.rs
    check_hazard default ./panics
    check_hazard times ./panics
    check_hazard counts ./panics
    OPTIONS='-l *' check_hazard default ./panics
}

@test "node" {
    profile_unchanged -- node "$PROGRAMS/runtimes/workout.js"
    assert_contains "$output" RuntimeError
    profile_unchanged -l '*' -- node "$PROGRAMS/runtimes/workout.js"
    assert_status 0
    assert_json '.lost_events == 0 and .calls > 1000000'
}

@test "java" {
    javac -d . "$PROGRAMS/runtimes/Workout.java"
    profile_unchanged -- java -cp . Workout
    profile_unchanged -l '*' -- java -cp . Workout
    assert_status 3
    assert_calls JNI_CreateJavaVM 1
    assert_json '.lost_events == 0 and .calls > 1000000'
}

@test "valgrind, which translates some of its own code" {
    profile_unchanged -- valgrind -q --tool=memcheck echo hello
    assert_equal "$output" hello
}

@test "make -j2 with a compiler, and the programs that it builds" {
    cp "$HAZARDS"/{hazard.h,ordinary.c} .
    printf '%s\n' 'all: one two' 'one two:' $'\tgcc -D_GNU_SOURCE -pthread -o $@ ordinary.c' $'\t./$@' >Makefile
    profile_unchanged -q -- make -s -B -j2
    assert_status 0
    assert_as_stated
}

@test "a shell script with pipes, jobs and traps" {
    build_hazard O2 ordinary
    cat >script <<'END'
#!/bin/bash
trap 'echo trapped' USR1
./ordinary | tr a-z A-Z
sleep 10 &
kill $! && wait $!
echo "$? $(yes | head -1)"
kill -USR1 $$
exec ./ordinary
END
    chmod +x script
    check_hazard default ./script
}

@test "Ctrl-Z, fg and Ctrl-C in a terminal" {
    build_hazard O2 prompt
    bounded python3 "$PROGRAMS/runtimes/terminal.py" ./prompt
    bounded python3 "$PROGRAMS/runtimes/terminal.py" cyglaunch -o out ./prompt
    load_profile
    assert_json '.exit_status == 130'
    assert_arc main leaf 4
    assert_arc - on_signal 3
}
