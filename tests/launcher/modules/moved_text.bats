# Programs that move, copy, replace or drop the pages of their own code.
# shellcheck disable=SC2154,SC2034 # bats sets status and stderr, and attach.bash reads STEPS.
load ../../helpers
load ../../attach

build_mover() {
    compile mover pages/moving_text.c "$(assembly pages/moving_text.S)"
}

# The first of the moved pages, which follow the code that stayed in the file.
moved_sum() {
    local end
    end=$(awk '$2 == "r-xp" && $6 ~ /mover/ { sub(/.*-/, "", $1); print $1; exit }' "/proc/$TARGET/maps")
    dd if="/proc/$TARGET/mem" bs=4096 skip=$((16#$end / 4096)) count=1 status=none | cksum
}

moved_sum_is_not() {
    [[ $(moved_sum) != "$1" ]]
}

assert_has_stack() {
    assert_contains "$(bounded cygreport --format folded out/cygdata.*)" "$1"
}

@test "code that is moved to other pages keeps its counts" {
    build_mover
    for way in remap copy-back move-away lock-up; do
        profile -q ./mover "$way"
        assert_status 0
        assert_arc work triple 2000
        assert_json .counts_complete
    done
}

@test "code that is moved to other pages keeps its names and stacks" {
    build_mover
    profile -q -S ./mover burn
    assert_status 0
    assert_has_stack 'main;burn;spin '
}

@test "a detach at the worst moment of a move leaves no jump to a stub" {
    build_mover
    for way in remap remap-late copy-back move-away lock-up drop map-file-again; do
        echo "$way"
        profile -q -d 50ms ./mover "$way" wait
        assert_status 0
    done
}

@test "a pointer to a constant after the code does not hold up a detach" {
    compile holder pages/holds_constant.c -pthread
    profile -q -F 0 -d 100ms ./holder
    assert_status 0
    ((output < 20))
}

@test "a detach does not read the whole of many heaps" {
    compile heaps pages/many_heaps.c
    profile -q -F 0 --no-children ./heaps
    assert_status 0
    ((output < 8))
    profile -q -F 0 -d 1s ./heaps wait
    assert_status 0
    ((output < 32))
}

@test "a detach keeps what the program wrote over a probe" {
    build_mover
    profile -q -d 50ms ./mover hot-patch wait
    assert_status 0
}

@test "counts are not complete once the program has removed probes" {
    build_mover
    for way in drop drop-last-page map-file-again hot-patch; do
        echo "$way"
        profile ./mover "$way"
        assert_status 0
        assert_json '.counts_complete == false'
        assert_contains "$stderr" 'The program replaced code of'
    done
}

@test "probes make way for a program that rewrites its code" {
    build_mover
    profile ./mover rewrite
    assert_status 0
    assert_json '.counts_complete == false'
}

@test "code that was rewritten before an attach keeps its new meaning" {
    build_mover
    start ./mover serve-rewritten
    STEPS=0
    attach_in_background
    wait_until grep -q memfd:cyglaunch "/proc/$TARGET/maps"
    step
    step
    kill -TERM "$LAUNCHER"
    wait "$LAUNCHER_JOB"
    assert_contains "$(<attach.err)" differs
}

@test "moved code can be attached to, and is left as it was" {
    build_mover
    start ./mover serve
    STEPS=0
    local before
    before=$(snapshot)
    local plain
    plain=$(moved_sum)
    attach_in_background
    wait_until moved_sum_is_not "$plain"
    step
    kill -TERM "$LAUNCHER"
    wait "$LAUNCHER_JOB"
    load_profile
    assert_arc work triple 1000
    assert_has_stack 'burn;spin '
    assert_equal "$(snapshot)" "$before"
    step
}

@test "a detach waits for a copy that has come to the start of a function" {
    compile slow_copy pages/slow_copy.c
    run -0 bounded cyglaunch -q -o out -d 50ms ./slow_copy
    assert_contains "$output" same
}

@test "node with its code on large pages outlives a detach" {
    profile -q -d 50ms node --use-largepages=on -e 'for (const end = Date.now() + 200; Date.now() < end;);'
    assert_status 0
}
