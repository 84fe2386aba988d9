# cygreport's formats for people, its options, and its behaviour on a terminal.
load ../helpers

# record NAME [CYGLAUNCH_OPTION]... PROGRAM: leaves the recording as NAME.
record() {
    local name=$1
    shift
    bounded cyglaunch -q -o "$name.files" "$@"
    cp "$name.files"/cygdata.* "$name"
}

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile work report_work.c
    compile slow report_work.c -DSLOW=1000 -O1
    compile busier report_work.c -DEXTRA=1
    record plain ./work
    record timed --times ./work
    record slowed ./slow
    record more ./busier
    record unprobed -S --wall ./work
}

setup() {
    enter_scratch
    cp "$BATS_FILE_TMPDIR"/{plain,timed,slowed,more,unprobed} .
    unset COLUMNS NO_COLOR PAGER
}

report() {
    run --separate-stderr bounded cygreport "$@"
    assert_status 0
}

assert_line() {
    grep -qE -- "$1" <<<"$output" || fail "no line matches: $1" "$output"
}

refute_line() {
    ! grep -qE -- "$1" <<<"$output" || fail "a line matches: $1" "$output"
}

# on_terminal COMMAND: runs a shell command on a terminal of 60 columns.
on_terminal() {
    run bounded env TERM=xterm script -qec "stty cols 60; $1" /dev/null </dev/null
    output=${output//$'\r'/}
}

@test "the report written at exit is the one that cygreport prints, and so is the cyglog" {
    bounded cygreport plain | cmp - "$BATS_FILE_TMPDIR"/plain.files/cygreport.*.txt
    bounded cygreport --format cyglog plain | cmp - "$BATS_FILE_TMPDIR"/plain.files/cyglog.*
}

@test "the graph has callers above and callees below" {
    report --format graph --focus round_of_work timed
    assert_equal "$(sed -nE '/^---/,$s/.* ([0-9,]+) +([a-z_]+)$/\1 \2/p' <<<"$output" |
        sed -n '1,2p' | xargs)" '500 main 500 round_of_work'
    assert_equal "$(tail -n 3 <<<"$output" | awk '{print $NF, $(NF - 1)}' | sort | xargs)" \
        'leaf 5,000 steady 500 suspect 500'
}

@test "--sort, --top and --focus choose the rows" {
    report --format flat --sort calls --top 1 plain
    assert_line '(^| )5,008  leaf$'
    assert_line '^and [0-9]+ more$'
    refute_line steady
    report --format flat --sort name --focus 's[tu]*' plain
    assert_equal "$(tail -n 2 <<<"$output" | awk '{print $NF}' | xargs)" 'steady suspect'
}

@test "threads and processes are listed by name, and --pid and --thread count only theirs" {
    report --format threads plain
    assert_line ' 8 +[0-9]+ +[0-9]+  the helper: ./work$'
    load_profile plain
    local helper child
    helper=$(json '.threads[] | select(.name == "the helper") | .tid')
    child=$(json '.threads[-1].pid')
    load_profile --thread "$helper" plain
    assert_calls leaf 7
    load_profile --pid "$child" plain
    assert_calls leaf 1
    assert_calls steady 0
    assert_refused 2 'no thread 1 was recorded' cygreport --thread 1 plain
    assert_refused 2 'no process 1 was recorded' cygreport --pid 1 plain
}

@test "under --wall the report says where threads waited, and without probes it shows no calls" {
    report unprobed
    assert_line 'ms +clock_nanosleep  main$'
    refute_line ' calls  function'
    load_profile unprobed
    assert_json '.calls == null and all(.functions[]; .calls == null)'
    assert_refused 2 'record without -S' cygreport --format trace unprobed
}

@test "the tree shows call paths, top-down and bottom-up" {
    report --format tree --weight calls --focus round_of_work plain
    assert_line '^100.0%  6,500    500  round_of_work$'
    assert_line '^ 76.9%  5,000  5,000    leaf$'
    report --reverse --weight calls --depth 2 --top 100 plain
    assert_line '(^| )5,008  leaf$'
    assert_line '     7    helper$'
    report --format tree slowed
    assert_line '^ *([5-9][0-9]|100).[0-9]% .* {6,}suspect$'
}

@test "the trace folds repeats, and has durations only with --times" {
    report --format trace --focus round_of_work plain
    assert_equal "$(tail -n +2 <<<"$output")" "round_of_work {
  leaf
  ... 9 more times
  steady
  suspect
} round_of_work
... last 6 lines, 499 more times"
    report --format trace --depth 1 timed
    assert_line '^ *[0-9.]+ m?s  main$'
    assert_line 'main \(resumed, unfinished\)$'
}

@test "--diff finds the function that got slower across a rebuild, and --annotate its line" {
    report --diff plain slowed
    assert_equal "$(grep -A 1 -F '[all]' <<<"$output" | awk 'END {print $NF}')" suspect
    report --annotate suspect slowed
    assert_line '^ *(9[0-9]|100)\.[0-9]% .*the slow line'
    assert_line ' div'
}

@test "--annotate keeps to the recording when the binary and the source are gone or changed" {
    cp "$PROGRAMS/report_work.c" copy.c
    compile copy ./copy.c -DSLOW=300
    record copied ./copy
    compile copy ./copy.c -O0
    rm copy.c
    report --annotate suspect copied
    assert_line "^ *[0-9.]+% +[0-9]+ +[0-9]+ +$(grep -n 'the slow line' "$PROGRAMS/report_work.c" | cut -d: -f1)\$"
    assert_line 'binary has changed'
    refute_line ' div'
}

@test "--fail-above fails only when calls grow by more" {
    report --diff plain --fail-above 0 slowed
    report --diff plain --fail-above 10 more
    assert_line '5,508 +\+500  leaf'
    report --diff more --fail-above 0 plain
    run --separate-stderr -1 bounded cygreport --diff plain --fail-above 9.9% more
    assert_contains "$stderr" 'leaf grew from 5,008 to 5,508'
    head -c -1 plain >short
    run -2 bounded cygreport --diff short --fail-above 50 more
}

@test "a function that only one recording probed is neither new nor gone" {
    record narrow -F 0 -x leaf "$BATS_FILE_TMPDIR/work"
    record wide -F 0 -l 'libc.so*' "$BATS_FILE_TMPDIR/work"
    report --diff narrow --fail-above 0 plain
    assert_line 'The calls of 1 function are left out'
    refute_line leaf
    report --diff plain --fail-above 0 wide
    refute_line '\(new\)'
    report --diff wide narrow
    refute_line '\(gone\)'
}

@test "a time per call is shown only where the time is that of the counted calls" {
    record untimed -F 0 "$BATS_FILE_TMPDIR/work"
    report --format flat timed
    assert_line ' 5,008 +[0-9].* leaf$'
    report --format flat timed untimed
    assert_line ' 10,016 +- .* leaf$'
}

@test "recordings merge, unless their kinds of time differ" {
    load_profile plain plain more
    assert_calls leaf $((5008 * 2 + 5508))
    assert_json '.exit_status == null and ([named("leaf")] | length) == 2'
    assert_refused 2 'cannot merge plain, which has samples of CPU time' cygreport plain timed
    assert_refused 2 'cannot compare' cygreport --diff plain unprobed
}

@test "a thousand recordings merge with few descriptors" {
    ulimit -n 64
    mapfile -t copies < <(yes plain | head -n 1000)
    load_profile "${copies[@]}"
    assert_calls leaf 5008000
}

@test "the four ranks of an Open MPI job merge to the right totals" {
    COMPILER=mpicc compile ranks report_mpi.c
    run --separate-stderr bounded env OMPI_ALLOW_RUN_AS_ROOT=1 OMPI_ALLOW_RUN_AS_ROOT_CONFIRM=1 \
        mpirun --oversubscribe --mca plm_rsh_agent false --mca pml ob1 --mca btl self,vader \
        --mca oob_tcp_if_include lo -n 4 cyglaunch -q -o shared ./ranks
    assert_status 0
    assert_equal "$output" 10000
    load_profile shared/cygdata.*
    assert_calls main 4
    assert_arc main work 10000
}

@test "with no recording named, the newest one here is taken" {
    assert_refused 2 'no cygdata.PID in this folder' cygreport
    cp more cygdata.1.1
    cp plain cygdata.9
    touch -d yesterday cygdata.9
    touch -d tomorrow cygdata.9.html
    report --format flat
    assert_line '5,508  leaf'
}

@test "hostile names stay text in every format for people, and survive in JSON" {
    local name=$'</script><img src=x onerror=a()>"; \e[31m\n\xff\xc2\x9b'
    compile object report_work.c -DSLOW=300 -c
    objcopy --redefine-sym "suspect=$name" object
    gcc -pthread -o $'odd\e[1m' object
    run --separate-stderr bounded cyglaunch -o out $'./odd\e[1m'
    {
        echo "$stderr"
        for options in --format={text,tree,trace,threads,json} --reverse --diff=plain '--annotate=</*'; do
            bounded cygreport "$options" out/cygdata.*
        done
        bounded cygreport --focus "$name?" out/cygdata.* 2>&1 || true
    } >all
    iconv -f UTF-8 -t UTF-8 all >/dev/null
    assert_equal "$(LC_ALL=C grep -cP '[\x00-\x09\x0b-\x1f\x7f]|\xc2[\x80-\x9f]' all)" 0
    (($(grep -cF 'onerror=a()>"; \x1b[31m\x0a\xff\xc2\x9b' all) >= 8))
    load_profile
    assert_calls "${name/$'\xff'/\\xff}" 500
}

@test "on a terminal the report is paged, coloured and no wider than it" {
    compile names launch_names.cc
    record long --times ./names
    on_terminal 'PAGER="tee paged" cygreport long'
    grep -q $'\e\\[1mFlat profile' paged
    for options in '' --format={tree,trace} --diff=timed; do
        on_terminal "NO_COLOR=1 PAGER=false cygreport --no-pager $options long"
        refute_line $'\e'
        assert_line main
        (($(wc -L <<<"$output") <= 60)) || fail "$output"
    done
    on_terminal 'cygreport --format pprof long'
    assert_contains "$output" 'is binary'
}

@test "a closed pipe ends a long export quietly, and the cyglog written at exit stops balanced" {
    compile many report_work.c -DEXTRA=20000
    run --separate-stderr bounded cyglaunch -o 'a b' ./many
    assert_contains "$stderr" "cygreport --format cyglog 'a b/cygdata."
    awk '{n[$1]++} END {exit !(n["+"] == n["-"] && NR >= 1000000 && NR < 1010000)}' 'a b'/cyglog.*
    run --separate-stderr bounded bash -o pipefail -c 'cygreport --format cyglog a\ b/cygdata.* | head -n 1'
    assert_status 0
    assert_equal "$stderr" ''
}

@test "-o writes a private file, and refuses a symlink, a recording and a full disk" {
    report -o text plain
    assert_equal "$(stat -c %a text) $output" '600 '
    ln -s text link
    assert_refused 2 'is a symbolic link' cygreport -o link timed
    assert_refused 2 'is a recording' cygreport -o timed plain
    assert_refused 2 'No space left on device' cygreport -o /dev/full plain
    assert_refused 2 'File too large' bash -c 'ulimit -f 1; cygreport --format cyglog -o big plain'
    [[ ! -e big ]]
    bounded cygreport -o /dev/stdout plain | cmp - text
}

@test "-o replaces an old file whole, and leaves it alone if the report is refused" {
    report -o text plain
    cp text old
    assert_refused 2 'record with --times' cygreport --format chrome -o text plain
    cmp text old
    assert_refused 2 'record with --times' cygreport --format chrome -o new plain
    [[ ! -e new ]]
    report --format threads -o text plain
    bounded cygreport --format threads plain | cmp - text
    bounded cygreport -o /dev/stdout plain >>old
    { bounded cygreport plain && bounded cygreport plain; } | cmp - old
}

@test "a cut recording says that it is partial, and other files are refused with the cause" {
    head -c -1 plain >short
    report --format json short
    assert_contains "$stderr" 'partial: short is cut off'
    assert_equal "$(jq .partial <<<"$output")" true
    : >empty
    mkfifo pipe
    assert_refused 2 'empty is empty' cygreport empty
    assert_refused 2 'not a regular file' cygreport pipe
    assert_refused 2 'not a cyglaunch recording' cygreport "$BUILD/cygreport"
    assert_refused 2 'No such file' cygreport missing
}

@test "a bad option gets one line that names the choices" {
    assert_refused 2 "'svg' is not one of text, flat" cygreport --format svg plain
    assert_refused 2 "'speed' is not one of self, total" cygreport --sort speed plain
    assert_refused 2 'not a whole number' cygreport --top 0 plain
    assert_refused 2 'needs --diff' cygreport --fail-above 5 plain
    assert_refused 2 'not a percentage' cygreport --diff plain --fail-above nan plain
    assert_refused 2 "no function that ran matches 'nothing'" cygreport --focus nothing plain
    assert_refused 2 'record with --heap' cygreport --weight bytes plain
    assert_refused 2 'record with --heap' cygreport --sort live plain
    assert_refused 2 'record with --times' cygreport --sort max plain
    assert_refused 2 'record without -S' cygreport --sort calls unprobed
    assert_refused 2 'needs --format heap' cygreport --format flat --sort live plain
    assert_refused 2 'cannot be used with --focus' cygreport --format cyglog --focus leaf plain
}

@test "the tutorial's commands run as written, and lead to the line" {
    ln -s "$ROOT/tests" tests
    sed -n '/^```sh$/,/^```$/{/^```/!p}' "$ROOT/docs/tutorial.md" >walk
    run --separate-stderr bounded bash -e walk
    assert_status 0
    assert_line ' 19,717,104 .* parse_operand'
    assert_line ' [0-9]+ +66 +value = strtold'
}

@test "a recording of format version 1 still opens, with no binary or source at hand" {
    local fixture=$ROOT/tests/fixtures/version-1.cygdata
    load_profile "$fixture"
    assert_arc round_of_work leaf 5000
    assert_json '[.partial, .calls, .samples, .wall_ns, .heap.bytes] == [false, 6516, 71, 79661913, 272]'
    assert_json 'named("steady") | [.self_ns, .min_ns, .max_ns] == [3552041, 4462, 1001043]'
    report --format trace --focus round_of_work "$fixture"
    assert_line '^  422 us  ... last 6 lines, 84 more times$'
    assert_line '^ 1.00 ms    steady$'
    assert_equal "$(awk '/} round_of_work/ { n++ } /last 6 lines/ { n += $7 } END { print n }' <<<"$output")" 500
    report --annotate steady "$fixture"
    assert_line '^50.0% +2 +2 +26$'
    report "$fixture"
    assert_line '51.1 ms  clock_nanosleep  main$'
}
