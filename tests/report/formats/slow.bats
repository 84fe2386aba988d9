#!/usr/bin/env bats
# --format slow, on a server that knows its own timings.

load ../../helpers

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile requests slow/requests.c
    bounded cyglaunch -q -o timed --times ./requests 100000 >timed.own
}

setup() {
    enter_scratch
    cp -r "$BATS_FILE_TMPDIR"/* .
}

# block_of CAUSE: the part of $output about the call that had this cause, on one line.
block_of() {
    awk -v RS= -v cause="$1" '$0 ~ "\n +cause +" cause "," { $1 = $1; print }' <<<"$output"
}

# assert_explained NAME: each slow request of the recording NAME is in $output, with the wall-clock
# time that the server saw, and its cause. Leaves the causes' times and the shown ones in `measured`.
assert_explained() {
    local cause wall_us cause_ns whole_ns block rank name ms day time
    assert_equal "$(wc -l <"$1.own")" 4
    while read -r cause wall_us cause_ns whole_ns; do
        block=$(block_of "$cause")
        read -r rank name ms _ _ day time _ <<<"$block"
        assert_equal "$name" request "call $rank, for $cause, in: $output"
        local late_us=$(($(date -d "$day $time" +%s%6N) - wall_us))
        ((late_us > -1000 && late_us < 1000 + (whole_ns - cause_ns) / 1000)) || fail "$late_us us late: $block"
        assert_contains "$block" 'callers serve < main'
        assert_contains "$block" "unusual store called $cause 1 time, and 0 times in its"
        [[ ! $block =~ elapsed\ ([0-9.]+)\ ms ]] || ms=${BASH_REMATCH[1]}
        echo "$cause $cause_ns ${ms/./}000 $whole_ns"
    done <"$1.own" >measured
    assert_contains "$(block_of back_off)" 'cause back_off, blocked in clock_nanosleep'
    assert_contains "$(block_of take_lock)" 'cause take_lock, blocked in futex'
    assert_contains "$(block_of rehash)" '[computing]'
    assert_contains "$(block_of fill_buffer)" '[computing]'
}

# assert_timed CAUSE...: within 2% of what the server measured inside the request and around it.
assert_timed() {
    local cause inside shown around
    for cause; do
        read -r _ inside shown around < <(grep "^$cause " measured)
        ((shown >= inside * 98 / 100 && shown <= around * 102 / 100)) || fail "$(<measured)"
    done
}

@test "with timestamps on every function, the outliers are found and explained" {
    run -0 bounded env TZ=UTC-5:30 cygreport --format slow --top 30 timed
    assert_contains "$output" ' +0530, '
    TZ=UTC-5:30 assert_explained timed
    assert_timed rehash back_off take_lock fill_buffer
    [[ $output != *'. main '* && $output != *stand_by* && ! $output =~ await_event\ +[0-9]{3}\.[0-9]+\ ms ]] || fail "$output"
    assert_contains "$(bounded cygreport --format slow --focus await_event timed)" 'blocked in epoll_wait'
}

@test "a wait is not blamed on the short calls next to it" {
    run -0 bounded cygreport --format slow --focus request --top 300 timed
    assert_equal "$(grep -c '\[blocked in clock_nanosleep\]' <<<"$output")" 1 "$output"
}

@test "--slow finds one request in a million, times it and names its cause" {
    bounded cyglaunch -q -o kept --slow request=100ms ./requests 1000000 >kept.own
    run -0 bounded cygreport --format slow kept
    assert_explained kept
    assert_timed rehash back_off take_lock fill_buffer
    assert_contains "$output" 'the median of 4,000,000 calls'
    assert_contains "$(bounded cygreport --format slow --inside request kept)" 'the median of 4,000,000 calls'
    load_profile --inside request kept
    assert_json 'named("request").p99_ns < 100000000'
    bounded cygreport --format chrome kept >timeline
    assert_equal "$(jq -c '[.traceEvents[] | select(.ph == "B").name] | unique' timeline)" '["request"]'
}

@test "a thread that only waits does not lead a report, and keeps its time" {
    load_profile timed
    assert_json '.functions[0].name != "stand_by" and named("stand_by").self_ns == ([.functions[].self_ns] | max)'
    for format in graph tree; do
        assert_equal "$(bounded cygreport --format $format timed | grep -owE 'main|stand_by' | awk 'NR == 1')" main
    done
    assert_contains "$(bounded cygreport --format flat timed)" 'stand_by (waits)'
    load_profile --from 1ms timed
    assert_json '.functions[0].name != "stand_by"'
    load_profile --sort self timed
    assert_json '.functions[0].name == "stand_by"'
}
