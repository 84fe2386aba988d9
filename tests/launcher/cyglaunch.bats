# Launching a program: its status and signals, the options, the files, and the refusals.
load ../helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile calls launch_calls.c
    compile signals launch_signals.c
}

setup() {
    enter_scratch
    cp "$BATS_FILE_TMPDIR"/{calls,signals} .
}

assert_launch_calls() {
    assert_status 0
    assert_calls main 1
    assert_arc main outer 10
    assert_arc outer inner 30
    assert_calls inner 30
}

@test "a run leaves exact counts, three files and a summary" {
    run --separate-stderr -0 bounded cyglaunch ./calls
    assert_equal "$output" 42
    local recording=(cygdata.*)
    local pid=${recording[0]#cygdata.}
    assert_equal "$(echo cyg*)" "cygdata.$pid cyglog.$pid cygreport.$pid.txt"
    for file in cyg*; do assert_contains "$stderr" "$file"; done
    ((${#stderr_lines[@]} <= 24))
    grep -qE '\b30\b.*\binner\b' "cygreport.$pid.txt"
    assert_equal "$(grep -c '^+' "cyglog.$pid")" "$(grep -c '^-' "cyglog.$pid")"
    assert_equal "$(grep -c "^+ .* $(printf '%#x' "0x$(nm calls | sed -n 's/ t inner$//p')") " "cyglog.$pid")" 30

    rm calls
    load_profile "cygdata.$pid"
    assert_launch_calls
    assert_json '.exit_status == 0 and .lost_events == 0 and .time_source == "samples"'
}

@test "the program has its own arguments, environment and streams" {
    echo input >in
    VALUE='a b' profile -q sh -c 'cat; echo "$VALUE" "$@"; echo error >&2' sh -q '' --times <in
    assert_equal "$output" $'input\na b -q  --times'
    assert_equal "$stderr" error
}

@test "a pipe that the program closes is seen to close" {
    local program='exec >&- 5>&-; until [ -e seen ]; do sleep 0.01; done'
    LIMIT_SECONDS=10 bounded sh -c 'cyglaunch -q -o out sh -c "$1" 5>&1 | { cat; touch seen; }' sh "$program"
}

@test "the exit status is the program's, or 128 plus its signal" {
    for code in 0 1 42 255; do
        profile sh -c "exit $code"
        assert_status $code
        assert_json ".exit_status == $code"
    done
    for signal in SEGV KILL TERM ABRT TRAP; do
        profile sh -c "kill -$signal \$\$"
        assert_status $((128 + $(kill -l $signal)))
    done
}

# Sets $launcher and $program to their pids, and $job to the job to wait for.
start_signals() {
    exec_bounded setsid cyglaunch -q -o out ./signals >log &
    job=$!
    wait_until grep -q pid log
    program=$(sed -n 's/^pid //p' log)
    launcher=$(($(ps -o ppid= -p "$program")))
}

assert_signalled_once() {
    status=0
    wait "$job" || status=$?
    assert_status 7
    assert_equal "$(tail -n 1 log)" 'received 1'
    [[ -s out/cygreport.$program.txt ]]
    load_profile
    assert_calls on_signal 1
    rm -r out log
}

@test "SIGINT or SIGTERM to cyglaunch reaches the program once" {
    for signal in INT TERM; do
        start_signals
        kill -$signal "$launcher"
        assert_signalled_once
    done
}

@test "SIGINT or SIGTERM to the whole process group reaches the program once" {
    for signal in INT TERM; do
        start_signals
        kill -$signal -- "-$launcher"
        assert_signalled_once
    done
}

@test "Ctrl-C in a terminal reaches the program once" {
    { wait_until grep -qs pid log && printf '\003' && wait_until grep -q received log; } |
        SHELL=/bin/sh bounded script -qec 'exec cyglaunch -q -o out ./signals >log' /dev/null &
    job=$!
    wait_until grep -qs pid log
    program=$(sed -n 's/^pid //p' log)
    assert_signalled_once
}

has_ended() {
    [[ $(ps -o stat= -p "$1") != [^Z]* ]]
}

@test "if cyglaunch is killed outright, the program ends with it" {
    start_signals
    kill -KILL "$launcher"
    wait_until has_ended "$program"
    run -1 grep received log
}

@test "PIE, fixed, static and static PIE programs count the same" {
    for layout in -pie -no-pie -static -static-pie; do
        compile program launch_calls.c $layout
        profile_unchanged -- ./program
        assert_launch_calls
    done
}

@test "a stripped program's functions are found, and named by address" {
    local address
    address=$(printf '%#x' "0x$(nm calls | sed -n 's/ t inner$//p')")
    strip calls
    profile_unchanged -- ./calls
    assert_equal "$(json ".functions[] | select(.address == \"$address\" and .calls) | [.name, .calls] | @tsv")" \
        "calls+$address"$'\t30'
}

@test "the program's own libraries are probed from their constructors on, and libc only with -l" {
    compile libown.so launch_library.c -shared -fPIC
    compile program launch_calls.c -DWITH_LIBRARY -L. -lown -Wl,-rpath,"$PWD"
    profile_unchanged -- ./program
    assert_launch_calls
    assert_arc main library_entry 1
    assert_arc library_entry library_helper 5
    assert_arc library_start library_helper 1
    assert_json '[.functions[] | select(.calls and (.module | test("libc[.]so")))] == []'

    profile_unchanged -l 'libc.so*' -- ./program
    assert_launch_calls
    assert_arc nap usleep 2
}

@test "C++ names are demangled, and -f takes either form" {
    compile names launch_names.cc
    profile ./names
    assert_calls 'shop::Cart::add(int) const' 6
    assert_calls 'shop::Cart::add(char const*) const' 3
    assert_calls _ZN4shop5weighIdEEvT_ 4
    assert_json 'named("_ZN4shop5weighIdEEvT_").name | contains("shop::weigh<double>(double)")'

    profile -f 'shop::Cart::add(int)*' -f '_ZN4shop5weigh*' ./names
    assert_json '.probes.functions == 2 and .calls == 10'

    # A template's demangled name begins with its return type.
    profile -f 'shop::*' -x 'shop::Cart::add' ./names
    assert_json '.probes.functions == 1 and .calls == 4'
}

@test "Rust names are demangled, in both manglings" {
    compile legacy launch_names.rs
    compile v0 launch_names.rs -C symbol-mangling-version=v0
    for program in legacy v0; do
        profile_unchanged -- ./$program
        assert_calls launch_names::shop::weigh 4
    done
}

@test "-f and -x choose functions, -x wins, and arcs skip what is not probed" {
    profile -f main -f '*er' -x 'o*' ./calls
    assert_arc main inner 30
    assert_json '[.functions[] | select(.calls) | .name] | sort == ["inner", "main"]'
}

@test "a pattern that never matched is reported" {
    profile -f main -f 'no_function*' -x 'no_exclusion*' -l 'no_library*' ./calls
    assert_status 0
    for pattern in no_function no_exclusion no_library; do assert_contains "$stderr" "$pattern*"; done
}

@test "--list names each function in scope, and runs nothing" {
    run --separate-stderr -0 bounded cyglaunch --list -x nap ./calls
    grep -w inner <<<"$output" | grep -q jump
    [[ $output != *nap* && $'\n'$output$'\n' != *$'\n42\n'* ]]
    assert_equal "$(echo *)" 'calls signals'
}

@test "--times gives each function's self, total, shortest and longest time" {
    profile --times ./calls
    assert_launch_calls
    assert_json '.time_source == "timestamps"'
    assert_json 'named("nap") | .min_ns >= 19.5e6 and .max_ns >= .min_ns and .total_ns >= 39e6'
    assert_json 'named("main").total_ns >= named("nap").total_ns + named("main").self_ns'
    assert_json 'named("main").total_ns <= .wall_ns'
}

@test "--times agrees with the program's own clock across a long system call and a fork" {
    compile times launch_times.c
    profile --times ./times
    assert_equal "${#lines[@]}" 2
    local name ns
    while read -r name ns; do
        assert_json "named(\"$name\").total_ns / $ns | . > 0.5 and . < 1.5"
    done <<<"$output"
}

@test "-S plants no probes, and -F 0 takes no samples" {
    profile -S -F 2000 ./calls
    assert_json '.sample_hz == 2000 and all(.functions[]; .calls == null) and .arcs == []'
    profile -F 0 ./calls
    assert_launch_calls
    assert_json '(.samples // 0) == 0 and named("inner").self_ns == null'
}

@test "-o creates its folder, and -q prints nothing" {
    run --separate-stderr -0 bounded cyglaunch -q -o 'new/deep er' ./calls
    assert_equal "$stderr" ''
    assert_equal "$(find 'new/deep er' -type f | wc -l)" 3
    assert_equal "$(echo *)" 'calls new signals'
}

@test "no file is overwritten: all three names get the same number" {
    # Only an attach knows the pid in time to take one of its names.
    mkdir out
    local pid
    pid=$(bounded sh -c 'sleep 10 >/dev/null 2>&1 & echo $! && touch out/cyglog.$! &&
        exec cyglaunch -q -o out -d 1ms -p $!')
    kill "$pid"
    [[ -e out/cyglog.$pid && ! -s out/cyglog.$pid && ! -e out/cygdata.$pid ]]
    [[ -s out/cygdata.$pid.1 && -s out/cygreport.$pid.1.txt && -e out/cyglog.$pid.1 ]]
}

@test "a program that is missing or cannot run is refused in one line" {
    assert_refused 127 no-such-program cyglaunch no-such-program
    assert_refused 127 ./missing cyglaunch ./missing
    assert_refused 127 ./missing cyglaunch --list ./missing
    chmod -x calls
    assert_refused 126 ./calls cyglaunch ./calls
    assert_refused 126 "$PWD" cyglaunch "$PWD"
    assert_equal "$(echo *)" 'calls signals'
}

@test "a 32-bit or foreign program is refused in one line" {
    if [[ $MACHINE == x86_64 ]]; then compile narrow launch_calls.c -m32; else compile_narrow narrow; fi
    assert_refused 126 32-bit cyglaunch ./narrow
    # e_machine is at offset 18, and 243 is RISC-V.
    printf '\363' | dd of=calls bs=1 seek=18 conv=notrunc status=none
    assert_refused 126 'another machine' cyglaunch ./calls
    assert_equal "$(echo *)" 'calls narrow signals'
}

@test "an output folder that cannot be written is refused before the program runs" {
    assert_refused 125 calls/out cyglaunch -o calls/out touch ran
    assert_refused 125 /proc cyglaunch -o /proc touch ran
    [[ ! -e ran ]]
}

@test "a bad option is refused in one line, whatever it holds" {
    assert_refused 125 --colour cyglaunch --colour touch ran
    assert_refused 125 --frequency cyglaunch -F $'1\n\e[2J' touch ran
    [[ $stderr != *$'\e'* ]]
    assert_refused 125 --times cyglaunch -S --times touch ran
    assert_refused 125 --help cyglaunch
    [[ ! -e ran ]]
}

@test "--list reports a glob that matched nothing" {
    run -0 --separate-stderr bounded cyglaunch --list -f no_such_name /bin/true
    assert_contains "$stderr" "-f 'no_such_name' matched nothing"
}
