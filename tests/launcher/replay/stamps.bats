#!/usr/bin/env bats
# cyglaunch --slow: which calls it times, and how well.
# shellcheck disable=SC2154 # bats sets status, output and stderr.

load ../../helpers

@test "one slow request in a million is found, timed within 2% and explained, for each cause" {
    compile requests slow/rare_requests.c
    profile --slow 'request=10ms' ./requests 4000000
    assert_status 0
    local own=$output cause ns began
    assert_calls request 4000000
    assert_arc request parse_field 16000000
    assert_json 'named("request") | .p50_ns > 0 and .p50_ns < 100000 and .max_ns >= 40000000'
    bounded cygreport --format calls out >calls.json 2>/dev/null
    assert_equal "$(jq -s 'map(select(.name == "request")) | length < 2000 and all(.duration_ns >= 10000000)' calls.json)" true
    assert_equal "$(jq -s '(map(select(.name == "parse_field")) | length) / (map(select(.name == "request")) | length)' calls.json)" 4
    bounded cygreport --format slow --top 2000 out >slow.txt
    while read -r cause ns began; do
        jq -s --arg cause "$cause" '.[map(.name) | index($cause) + 1]' calls.json >call.json
        assert_equal "$(jq --argjson ns "$ns" '.name == "request" and (.duration_ns / $ns - 1 | fabs) < 0.02' call.json)" true "$cause took $ns: $(<call.json)"
        assert_equal "$(jq --argjson us "$((began - $(json .started_unix_us)))" '.start_ns / 1000 - $us | fabs < 1000' call.json)" true "the start of $cause"
        assert_contains "$(<slow.txt)" "$cause"
    done < <(jq -r '"\(.cause) \(.ns) \(.began)"' <<<"$own")
    assert_contains "$(<slow.txt)" clock_nanosleep
    assert_contains "$(<slow.txt)" futex
}

@test "a wait for room in the ring makes no call slow" {
    compile frozen slow/frozen_launcher.c
    profile -F 0 --slow request=500ms ./frozen
    assert_status 0
    assert_equal "$output" 'a request was held up'
    assert_json 'named("request") | .calls == 5000 and .max_ns < 500000000'
    assert_equal "$(bounded cygreport --format calls out 2>/dev/null)" ''
}

@test "a call is timed to its end, however it leaves" {
    compile ways_out slow/ways_out.cc
    profile --slow 'slow_*=5ms' --slow in_fiber=5ms --slow as_thread=5ms ./ways_out
    assert_status 0
    local name ns timed=0
    while read -r name ns; do
        # shellcheck disable=SC2016 # The variables are jq's.
        assert_json 'named($name) | .max_ns >= 20000000 and .max_ns <= $ns' --arg name "$name" --argjson ns "$ns"
        timed=$((timed + 1))
    done < <(awk '{ sum[$1] += $2 } END { for (name in sum) print name, sum[name] }' <<<"$output")
    assert_equal "$timed" 8
    assert_json 'named("in_fiber") | .min_ns >= 40000000'
    assert_json '.notes | map(select(contains("no stamp"))) == []'
}

@test "a callback that ends out of sight gets no time, and a note" {
    compile ways_out slow/ways_out.cc
    profile --slow as_callback=5ms ./ways_out
    assert_json 'named("as_callback") | .calls == 1 and .max_ns == null'
    assert_contains "$stderr" 'Some calls that --slow names ended with no stamp'
}

@test "stamps change no count and no arc" {
    compile ways_out slow/ways_out.cc
    profile ./ways_out
    local expected
    expected=$(counts_and_arcs)
    for option in --slow='*=0' --slow='*=1ms' --slow='slow_*=1h'; do
        profile "$option" ./ways_out
        assert_equal "$(counts_and_arcs)" "$expected" "$option"
        bounded cygreport --format trace out >/dev/null
    done
}

@test "a slow call inside one that is not is kept with its callers" {
    compile ways_out slow/ways_out.cc
    profile --slow 'slow_with_recursion=1h' --slow nap=5ms -f 'slow_with*' -f recursing -f main ./ways_out
    bounded cygreport --format calls out >calls.json 2>/dev/null
    assert_equal "$(jq -s 'map(select(.name == "nap") | .depth) | max' calls.json)" 1003
    assert_json 'named("slow_with_recursion") | .max_ns >= 20000000'
}

@test "a call that is still blocked when the recording ends is kept" {
    compile phases phases.c
    profile -d 750ms --slow rest=50ms ./phases 450 1000000
    run -0 bounded cygreport --format trace out
    assert_contains "$output" 'rest (unfinished)'
    assert_lacks first_step echo "$output"
    assert_contains "$(bounded cygreport --format slow out)" clock_nanosleep
}

@test "mistakes in --slow and --keep-last are named" {
    assert_refused 125 "'request' is not a pattern and a time" cyglaunch --slow request true
    assert_refused 125 "'soon' is not a time" cyglaunch --slow request=soon true
    assert_refused 125 'choose one' cyglaunch --slow request=1ms --times true
    assert_refused 125 '--sample-only and --counts record none' cyglaunch --keep-last 1 -S true
    profile --slow 'operator===1ms' true
    assert_contains "$stderr" "--slow 'operator==' matched nothing."
}

@test "a call's wait for a core is not put in the code that ran after the call" {
    compile preempted slow/preempted.c
    profile --slow request=500us ./preempted
    bounded cygreport --format slow --top 100 out >slow.txt
    assert_contains "$(<slow.txt)" '[waiting for a core]'
    assert_equal "$(grep -A 2 " between$" slow.txt | grep -c 'waiting for a core')" 0
}
