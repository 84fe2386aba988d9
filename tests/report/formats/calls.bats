#!/usr/bin/env bats
# The formats that list calls, and the options that choose them.
# shellcheck disable=SC2016 # jq has its own $.

load ../../helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile work report_work.c
    compile naps report/naps.c
    bounded cyglaunch -q -o plain ./work
    bounded cyglaunch -q -o timed --times ./naps
}

setup() {
    enter_scratch
    cp -r "$BATS_FILE_TMPDIR"/{plain,timed} .
}

# calls FILTER [OPTION]... RECORDING: queries the array of all lines.
calls() {
    bounded cygreport --format calls "${@:2}" >lines
    jq -cs "$1" lines
}

@test "each counted call has one line, and those that never ended come last" {
    load_profile plain
    assert_equal "$(calls 'map(select(.name == "leaf")) | length' plain)" "$(calls_of leaf)"
    # The child's main began in the parent, so it is not counted again.
    assert_equal "$(calls length plain)" "$(json '.calls + 1')"
    assert_equal "$(calls '[map(select(.finished | not).name), (last | .name, .pid)]' plain)" \
        "[[\"main\"],\"main\",$(json '.threads[-1].pid')]"
    assert_equal "$(calls 'map([.start_ns, .duration_ns]) | unique' plain)" '[[null,null]]'
    assert_equal "$(calls 'map([.name, .depth]) | unique' --focus steady --focus round_of_work plain)" \
        '[["round_of_work",1],["steady",2]]'
    assert_equal "$(calls length --top 3 plain)" 3
}

@test "the durations of the lines give the profile's sums and percentiles" {
    load_profile timed
    calls 'map(select(.name == "nap"))' timed >naps
    assert_json '($naps[0] | map(.duration_ns) | sort) as $ns | named("nap")
        | def near($exact): . - $exact | fabs <= $exact * 0.017;
        .calls == 100 and ($ns | length) == 100 and (.total_ns - ($ns | add) | fabs) <= 100
        and (.p50_ns | near($ns[49])) and (.p99_ns | near($ns[98])) and (.max_ns | near($ns[99]))
        and .p50_ns >= 0.99e6 and .p99_ns >= 19.5e6' --slurpfile naps naps
    assert_equal "$(jq 'map(.start_ns) | . == unique and last - first > 130e6' naps)" true
    assert_json 'named("leave") | [.calls, .max_ns, .p50_ns] == [1, null, null]'
    assert_equal "$(calls '.[-2] | [.name, .finished, .duration_ns, .at_least_ns > 0]' timed)" '["leave",false,null,true]'
    bounded cygreport --format chrome timed >timeline
    assert_equal "$(jq -c '[.traceEvents[] | select(.args.unfinished).name]' timeline)" '["leave","main"]'

    run -0 bounded cygreport --format latency --focus nap timed
    assert_equal "$(awk '$NF ~ /^#+$/ { n += $5 } END { print n }' <<<"$output")" 100
    assert_contains "$(bounded cygreport --format flat timed | tr -s ' ')" 'min p50 p99 max function'
    assert_equal "$(bounded cygreport --format flat timed | awk '/\(unfinished\)/ { print $(NF - 1) }' | sort | xargs)" 'leave main'
    load_profile timed timed
    assert_json 'named("nap") | .calls == 200 and .p50_ns >= 0.99e6'
}

@test "--longer-than and --last choose the same calls in each format" {
    long=$(calls 'map(select(.name == "nap" and .duration_ns >= 15e6)) | length' timed)
    ((long >= 2))
    assert_equal "$(calls length --focus nap --longer-than 15ms timed)" "$long"
    bounded cygreport --format chrome --longer-than 15000us timed >timeline
    assert_equal "$(jq '[.traceEvents[] | select(.name == "nap" and .ph == "E")] | length' timeline)" "$long"
    assert_contains "$(bounded cygreport --format slow --focus nap --longer-than 15ms timed)" " of $long timed"
    assert_lacks tick bounded cygreport --longer-than 100s --format slow timed

    assert_equal "$(calls 'map(.name)' --last 3 timed)" "$(calls '.[-4:-1] | map(.name)' timed)"
    assert_equal "$(calls . --last 2 --focus nap --longer-than 15ms timed)" \
        "$(calls '.[-2:]' --focus nap --longer-than 15ms timed)"
    assert_equal "$(calls 'group_by(.tid) | map(length)' --last 2 plain)" '[2,2,2]'
    assert_equal "$(bounded cygreport --last 2 timed | cut -c 11- | tail -n +2)" 'main {
  tick
  leave (unfinished)
} main (unfinished)'
}

@test "--last finds calls that lie far from the end" {
    compile many report_work.c -DEXTRA=1000
    profile ./many
    assert_equal "$(calls 'map(.name) | [unique, length]' --last 400 --focus steady out)" '[["steady"],400]'
    assert_equal "$(calls length --last 600 --focus steady out)" 500
}

@test "a slow call stands alone in a trace, though it makes the same calls as the rest" {
    run -0 bounded cygreport --format trace --focus request timed
    ((${#lines[@]} < 1000)) || fail "the others are not folded: ${#lines[@]} lines"
    longest=$(bounded cygreport --format latency --focus request timed | awk '/^ *10,000 / { print $(NF - 1), $NF; exit }')
    assert_contains "$output" "$longest  } request"
    grep -qE '^ *([2-9][0-9]\.[0-9]|[0-9]{3}) ms    store$' <<<"$output" || fail "$output"
}

@test "a fiber's call has one line" {
    compile app report/open_calls.c
    profile --times ./app fiber
    assert_equal "$(calls 'map(select(.name == "generate") | [.finished, .at_least_ns > 9e7])' out)" '[[false,true]]'
    compile moving report/moving_fiber.c
    profile --times ./moving
    assert_equal "$(calls 'map(select(.name == "fiber_main").finished)' --pid "$(json '.threads[0].pid')" out)" '[true]'
}

@test "what a recording cannot serve is refused, with the way to get it" {
    assert_refused 2 'record with --times' cygreport --longer-than 1ms plain
    assert_refused 2 'record with --times' cygreport --format latency plain
    assert_refused 2 'needs timestamps' cygreport --format slow plain
    assert_refused 2 'needs --format trace, calls' cygreport --format flat --last 1 plain
    assert_refused 2 'is not a time' cygreport --longer-than soon timed
    local old=$ROOT/tests/fixtures/version-1.cygdata
    assert_refused 2 'only the shortest and the longest' cygreport --format latency "$old"
    load_profile "$old"
    assert_json 'named("steady") | .p50_ns == null and .max_ns > 0'
    assert_contains "$(bounded cygreport --format slow --focus steady "$old")" '1. steady  1.001 ms'
}
