#!/usr/bin/env bats
# --counts, where it differs from the default mode. The hazards and the csmith test try both alike.
# shellcheck disable=SC2154 # bats sets stderr.

load ../../helpers
load ../../hazards

setup_file() {
    export SCENES=$BATS_FILE_TMPDIR/scenes LIBRARY=$BATS_FILE_TMPDIR/liblarge.so
    compile "$SCENES" counting/scenes.c "$(assembly counting/scenes.S)"
    compile "$LIBRARY" counting/large_library.S -shared -g0
}

# unknown_calls CALLEE
unknown_calls() {
    json '.functions as $all
        | [.arcs[] | select(.caller_unknown and ($all[.callee] | is($name))) | .calls] | add // 0' \
        --arg name "$1"
}

@test "a run leaves a recording and a report, and no cyglog" {
    profile -c "$SCENES" flags
    assert_status 0
    assert_as_stated
    assert_equal "$(find out -type f | sed 's/[0-9]//g' | sort | xargs)" 'out/cygdata. out/cygreport..txt'
    assert_contains "$(xargs <<<"$stderr")" 'but no cyglog: --counts keeps no order'
    assert_json '.counts_only and .counts_complete'
}

@test "the formats that need no order work, and the others say why they cannot" {
    compile work report_work.c
    profile -q ./work
    mv out default
    for samples in 0 997; do
        profile -q -c -F "$samples" ./work
        for format in text flat graph threads html json callgrind pprof gmon 'order --order c3' \
            'flat --sort calls'; do
            # shellcheck disable=SC2086
            bounded cygreport --format $format -o report out/cygdata.*
            [[ -s report ]]
            rm report
        done
    done
    for format in trace cyglog cygprof order 'tree --weight calls' 'folded --weight calls'; do
        # shellcheck disable=SC2086
        assert_refused 2 'record without --counts' cygreport --format $format -o report out/cygdata.*
    done
    assert_refused 2 'record without --counts' cygreport --format trace default/cygdata.* out/cygdata.*
    bounded cygreport --diff default/cygdata.* --fail-above 0 out/cygdata.*
    bounded cygreport --diff out/cygdata.* --fail-above 0 default/cygdata.*
}

@test "options that need the order are refused" {
    assert_refused 125 '--times needs the order of calls' cyglaunch -c --times true
    assert_refused 125 '--heap needs the order of calls' cyglaunch -c --heap true
    assert_refused 125 '--counts needs probes' cyglaunch -c -S true
}

@test "counts survive a crash and a kill -9" {
    STATUS=139 check_hazard counts "$SCENES" crash
    STATUS=137 check_hazard counts "$SCENES" kill
}

@test "more arcs than a thread's table holds are all counted" {
    profile -q -c "$SCENES" many_arcs
    assert_json '.lost_events == 0 and (.functions as $all
        | [.arcs[] | select($all[.callee].symbol | startswith("callee_"))]
        | length == 65536 and all(.calls == 2 and ($all[.caller].symbol | startswith("caller_"))))'
}

@test "a signal between a tail jump and its target changes no caller" {
    check_hazard counts "$SCENES" interrupted_jumps
}

@test "a tail jump that a handler abandons takes no later call for its own" {
    profile -q -c "$SCENES" abandoned_jumps
    assert_status 0
    assert_arc abandoned_jumps leaf 500
}

@test "a fiber that is preempted in a tail jump keeps its caller" {
    check_hazard counts "$SCENES" preempted_jumps
    assert_equal "$(arc_calls jump_again other_leaf)" "$(calls_of other_leaf)"
}

@test "running threads count in a large library that is loaded late" {
    OPTIONS="-l $LIBRARY" check_hazard counts "$SCENES" late_library "$LIBRARY"
}

@test "a library that is loaded again and again loses no call, and nor does the program" {
    profile -q -c -l "$LIBRARY" "$SCENES" reloads "$LIBRARY"
    assert_status 0
    assert_arc main last_caller 5120
    assert_arc last_caller last_callee 5120
    assert_json '.lost_events == 0 and (.functions as $all
        | [.arcs[] | select($all[.callee].symbol | startswith("callee_"))]
        | length == 256 and all(.calls == 20))'
}

@test "a thread takes memory only for the counters that it uses" {
    # In an emulator, sampling a thousand threads at the usual rate leaves them no time to run.
    profile -q -c -F "$(by_machine 997 10)" -l "$LIBRARY" "$SCENES" crowd "$LIBRARY"
    assert_as_stated
    # All its counters would take 800 kB.
    ((output > 0 && output < 40)) || fail "$output kB a thread"
}

@test "an instrumented program has the counts of the default mode, and no other callers" {
    local level
    for level in -O0 -O2; do
        compile calls instrumented/calls.c "$level" -finstrument-functions
        profile -q ./calls
        counts_and_arcs >default
        profile -q -c ./calls
        counts_and_arcs >counted
        assert_json '.calls > 10'
        assert_equal "$(grep -v -e ' -> ' counted)" "$(grep -v -e ' -> ' default)"
        assert_equal "$(comm -13 <(cut -d ' ' -f 1-3 default | sort -u) <(grep -e ' -> ' counted |
            grep -v '^- ' | cut -d ' ' -f 1-3 | sort -u))" ''
    done
}

@test "a caller that cannot be found is unknown" {
    profile -q -c -x 'hidden_*' "$SCENES" unknown_callers
    assert_status 0
    assert_calls other_leaf 1
    assert_equal "$(unknown_calls other_leaf)" 1 'from generated code'
    assert_arc main leaf 1
    assert_equal "$(unknown_calls leaf)" 1 'from under 2,000 frames with no probes'
    assert_arc runs_on run_into 1
    assert_calls run_into_unseen 1
    assert_equal "$(unknown_calls run_into_unseen)" 1 'from a function that runs on into it'
}

@test "a wrong unwind table leaves the caller unknown, and does not say that there was none" {
    profile -q -c -x 'hidden_*' "$SCENES" wrong_tables
    assert_status 0
    assert_equal "$(unknown_calls leaf)" 10
    assert_calls other_leaf 10
    (($(unknown_calls other_leaf) >= 9))
}

@test "a wrong unwind table does not lead the walk into a fault" {
    profile -q -c -x 'hidden_*' "$SCENES" stray_walks
    assert_status 0
    assert_arc stray_from other_leaf 2
    assert_calls leaf 7
    assert_equal "$(unknown_calls leaf)" 7
}

@test "flags outlast a call, whatever instructions come before their reader" {
    only_on x86_64 'no probe of another machine changes flags'
    local between
    for between in nop cld 'fld1; fstp %st' 'pshufb %xmm1, %xmm2'; do
        compile late_reader counting/late_reader.S "-DBETWEEN=$between"
        profile -q -c ./late_reader
        assert_status 0
        assert_arc main keeps_flags 1
    done
}
