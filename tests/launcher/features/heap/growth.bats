#!/usr/bin/env bats
# The heap over time, in windows and in diffs, and the places that reports name.
# shellcheck disable=SC2016 # jq has its own $.

load ../../../helpers
load ../../../attach

# Each place with its allocations, bytes and live bytes.
places() {
    json '[.heap.sites[] | select(.kind == "heap")] | group_by(.name)[]
        | "\(.[0].name) \(map(.allocations) | add) \(map(.bytes) | add) \(map(.live_bytes) | add)"' |
        paste -sd ,
}

# pause_with BYTES: the middle of the time for which just so many were live.
pause_with() {
    json '[.heap.timeline[] | select(.live_bytes == $bytes) | .ns] | "\((first + last) / 2 | floor)ns"' \
        --argjson bytes "$1"
}

@test "the timeline has each phase, the peak, and the places that grew" {
    compile growth heap/growth.c
    profile --heap ./growth
    assert_json '.heap | .timeline[0] == {ns: 0, live_bytes: 0} and .timeline[-1].live_bytes == .live_bytes
        and (.timeline | map(.ns) | . == unique) and (.timeline | map(.live_bytes) | max) == .peak_bytes'
    assert_json '.heap.timeline | map(.live_bytes) | contains([100000, 1170000, 6100000, 1100016])'
    assert_equal "$(json '.heap.growth[:4][] | "\(.name) \(.live_bytes | max) \(.live_bytes[-1])"' | paste -sd ,)" \
        'spike 5000000 0,fill_cache 1000000 1000000,warm_up 100000 100000,borrow 70000 0'
    run -0 bounded cygreport --format heap out/cygdata.*
    assert_contains "$(xargs <<<"$output")" 'B 0 B 977 KiB 977 KiB +977 KiB fill_cache growth.c:'
    assert_contains "$(xargs <<<"$output")" 'A 0 B 4.77 MiB 0 B = spike growth.c:'
    assert_contains "$output" '5.82 MiB  AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAABBBBBBBBC'
}

@test "a window has the blocks that were allocated in it, and which of them are still live" {
    compile growth heap/growth.c
    local mode from to
    for mode in --heap --times; do
        profile --heap "$mode" ./growth
        from=$(pause_with 100000) to=$(pause_with 1170000)
        load_profile --from "$from" --to "$to" out/cygdata.*
        assert_equal "$(places)" 'borrow 1 70000 0,fill_cache 2000 1000000 1000000,format_line 3000 192000 0'
        assert_json '.heap | .live_bytes == 1000000 and .lost_bytes == 0 and .peak_bytes == null
            and .timeline[0].live_bytes == 100000 and .timeline[-1].live_bytes == 1170000'
        load_profile --to "$from" out/cygdata.*
        assert_equal "$(places)" 'warm_up 100 100000 100000'
        load_profile --from "$to" out/cygdata.*
        assert_equal "$(places)" 'node_alloc 1 16 16,spike 1 5000000 0'
    done
    assert_refused 2 'only for the whole run' cygreport --sort peak --from "$to" out/cygdata.*

    # Which blocks survive is written last, so a recording that is cut after a checkpoint lacks it.
    profile --heap sh -c './growth; sleep 1'
    head -c -60 out/cygdata.* >short
    load_profile --to 1h short
    assert_json '.partial and (.heap | .allocations > 0 and .live_bytes == null and .lost_bytes == null)'
}

@test "short-lived blocks are counted by site" {
    compile growth heap/growth.c
    profile --heap ./growth
    assert_equal "$(json '.heap.sites[] | select(.short_lived > 0) | "\(.name) \(.short_lived)"' | sort | paste -sd ,)" \
        'format_line 3000,spike 1'
    assert_contains "$(cygreport --format heap out/cygdata.* | xargs)" '58.8% 3,000 3,000 format_line'
    assert_contains "$(cygreport --sort short-lived --top 1 out/cygdata.* | xargs)" '192,000 3,000 3,000 format_line'
}

@test "a diff has the functions whose allocations changed, across builds" {
    compile growth heap/growth.c
    compile rebuilt heap/growth.c -O0
    bounded cyglaunch -q --heap -o base ./growth 2000
    bounded cyglaunch -q --heap -o now ./rebuilt 3000
    local rows='1.05 MiB 1.53 MiB +488 KiB = +488 KiB +1,000 [all] 977 KiB 1.43 MiB +488 KiB = +488 KiB +1,000 fill_cache'
    run -0 bounded cygreport --format heap --diff base now
    assert_equal "$(sed '1,/ function$/d' <<<"$output" | xargs)" "$rows"
    assert_contains "$(cygreport --diff base now | xargs)" "$rows"
    assert_contains "$(cygreport --diff base --sort count --depth 2 now | xargs)" '2,000 3,000 +1,000 = +488 KiB +1,000 fill_cache < main'
    assert_contains "$(cygreport --diff base --format heap --focus warm_up now)" "No function's allocations changed"
    bounded cyglaunch -q -o bare ./growth 1
    assert_refused 2 'record with --heap' cygreport --format heap --diff bare now
}

@test "the summary and the ranking look past wrappers, and the JSON keeps them" {
    compile growth heap/growth.c
    profile --heap ./growth
    assert_equal "$(json '[.heap.sites[].name] | unique | join(" ")')" 'borrow fill_cache format_line node_alloc spike warm_up'
    assert_json '.functions as $all | any(.heap.sites[]; .stack | map($all[.].name) == ["xmalloc", "pool_alloc", "fill_cache", "main"])'
    local summary=${stderr#*$'\nHeap\n'}
    assert_contains "$summary" "fill_cache growth.c:$(grep -n 'pool_alloc(500)' "$PROGRAMS/heap/growth.c" | cut -d: -f1)"
    assert_lacks xmalloc echo "$summary"
    assert_lacks pool_alloc cygreport --format heap out/cygdata.*
}

@test "the layers of the C++ and Rust libraries are wrappers" {
    compile optimized heap/layers.cc
    compile plain heap/layers.cc -O0
    compile rust heap/layers.rs
    for program in optimized plain rust; do
        profile --heap "./$program"
        assert_equal "$(json '.functions as $all
            | [.heap.sites[] | select(any($all[.stack[]].name; test("make_(list|index)")))
               | .name | sub("^layers::|[(].*"; "")] | unique | join(" ")')" 'make_index make_list' "$program"
        assert_json '[.heap.sites[] | select(.name | test("make_")).file | values]
            | length > 0 and all(test("/layers[.](cc|rs)$"))'
    done
}

@test "attached to a redis-server that is filling up, two commands show the growth and its site" {
    start sh -c 'echo ready $$; exec redis-server --port 0 --unixsocket socket --save "" --logfile log'
    wait_until redis-cli -s socket ping
    attach_in_background --heap
    has_allocated() {
        redis-cli -s socket ping >/dev/null && load_profile 2>/dev/null && [[ $(json .heap.allocations) -gt 0 ]]
    }
    wait_until has_allocated
    local value
    value=$(printf '%01000d' 0)
    seq 5000 | sed "s/.*/SET key& $value\r/" | bounded redis-cli -s socket --pipe
    detach
    load_profile
    assert_json '.heap | .timeline[-1].live_bytes > 5000000 and .growth[0].live_bytes[-1] > 5000000
        and (.growth[0].name | test("alloc") | not)'
    run -0 bounded cygreport --format heap out/cygdata.*
    assert_contains "$(grep '^A  ' <<<"$output")" "$(json '.heap.growth[0].name')"
    assert_contains "$output" AAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAAA
}
