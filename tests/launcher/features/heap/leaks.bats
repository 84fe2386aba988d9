#!/usr/bin/env bats
# The search for lost blocks.
# shellcheck disable=SC2016 # jq has its own $.

load ../../../helpers
load ../../../attach

# jemalloc's threads keep addresses that are rounded down to a gigabyte. With a random layout, one
# run in some hundreds has a lost block just there.
FIXED_LAYOUT=(setarch -R)

# The sites are as their names say: see leaks.c. tcmalloc itself leaks an object when it starts.
assert_nothing_else_lost() {
    assert_json '.heap.lost_bytes != null and .heap.live_objects > 0'
    assert_equal "$(json '.heap.sites[] | select(.kind == "heap" and .lost_objects > 0)
        | select(.name | test("^(lost|MallocExtension::Register)") | not) | "\(.name) \(.lost_bytes)"')" '' 'called lost'
}

assert_names_hold() {
    assert_nothing_else_lost
    assert_equal "$(json '.heap.sites[] | select(.name | startswith("lost"))
        | select(.lost_objects != .allocations or .lost_bytes != .bytes)
        | "\(.name) \(.lost_bytes) of \(.bytes)"')" '' 'not called lost'
    assert_json '.heap.lost_objects > 0'
}

# assert_valgrind_losses COMMAND...: the bytes and blocks that it finds definitely or indirectly lost.
assert_valgrind_losses() {
    local losses
    losses=$(bounded valgrind --run-libc-freeres=no --run-cxx-freeres=no --undef-value-errors=no \
        "$@" 2>&1 >/dev/null | tr -d , |
        awk '/(definitely|indirectly) lost:/ { bytes += $4; blocks += $7 } END { print bytes, blocks }')
    profile --heap "$@"
    assert_equal "$(json '.heap | "\(.lost_bytes) \(.lost_objects)"')" "$losses" "lost by $*"
}

@test "lost blocks are valgrind's, with threads, thread-local data and interior pointers" {
    compile leaks heap/leaks.c
    for scene in shapes threads exit; do
        assert_valgrind_losses ./leaks "$scene"
        assert_names_hold
    done
}

@test "lost blocks are valgrind's in perl, as and ld" {
    echo 'int twice(int x) { return 2 * x; }' | gcc -fPIC -S -xc -o twice.s -
    for words in 'perl -e 1' 'as twice.s -o twice.o' 'ld -shared twice.o -o twice.so'; do
        read -ra words <<<"$words"
        assert_valgrind_losses "${words[@]}"
        assert_json '.heap.lost_bytes > 0'
    done
}

@test "lost blocks are valgrind's in Rust, with a cycle, a thread and a hash table" {
    compile cycle heap/cycle.rs
    assert_valgrind_losses ./cycle
    assert_json '.heap.lost_bytes > 11000'
}

@test "the search is the same unoptimized, in a static program and in every mode" {
    compile leaks heap/leaks.c
    compile plain heap/leaks.c -O0
    compile static heap/leaks.c -static
    for words in ./plain ./static '-S ./leaks' '--times ./leaks'; do
        read -ra words <<<"$words"
        for scene in shapes threads; do
            profile --heap "${words[@]}" "$scene"
            assert_names_hold
        done
    done
}

@test "the search knows the memory of musl, jemalloc, tcmalloc and mimalloc" {
    COMPILER=musl-gcc compile musl heap/leaks.c
    compile jemalloc heap/leaks.c -ljemalloc
    compile tcmalloc heap/leaks.c -ltcmalloc_minimal
    compile mimalloc heap/leaks.c -lmimalloc
    compile linked heap/leaks.c -l:libjemalloc.a -lm
    for program in musl jemalloc tcmalloc mimalloc linked; do
        for scene in shapes threads; do
            profile --heap "${FIXED_LAYOUT[@]}" "./$program" "$scene"
            assert_names_hold
        done
    done
}

@test "a linked-in jemalloc is known with no symbols, and its threads' stacks are roots" {
    compile leaks heap/leaks.c
    profile --heap ./leaks shapes
    local expected
    expected=$(json .heap.lost_bytes)
    compile stripped heap/leaks.c -s -l:libjemalloc.a -lm
    profile --heap -S "${FIXED_LAYOUT[@]}" ./stripped shapes
    assert_equal "$(json '[.heap.sites[].lost_bytes] | add')" "$expected"
    compile static heap/leaks.c -static -l:libjemalloc.a -lm
    MALLOC_CONF=background_thread:true profile --heap ./static threads
    assert_nothing_else_lost
}

@test "a pointer may be in a register, a locked or absent page, or the slack of a block" {
    compile leaks heap/leaks.c -DUSES_SLACK
    profile --heap ./leaks hidden
    assert_names_hold
}

@test "locals hold their blocks at a crash, in a handler of exit, and below a fiber's stack" {
    compile leaks heap/leaks.c
    for scene in atexit crash; do
        profile --heap ./leaks "$scene"
        assert_names_hold
    done
    for scene in fiber handler; do
        profile --heap ./leaks "$scene"
        assert_status 0
        assert_nothing_else_lost
    done
}

@test "threads that are cut off in the allocator lose nothing" {
    compile leaks heap/leaks.c
    local round known=0
    for ((round = 0; round < ${BUSY_RUNS:-5}; round++)); do
        profile --heap ./leaks busy
        # A thread that is killed just as it is resumed can end unseen. Then it is unknown.
        [[ $stderr != *'a thread ended unseen'* ]] || continue
        assert_json '.heap.lost_bytes == 0'
        known=$((known + 1))
    done
    ((known)) || fail 'no run had a search'
}

@test "once a free is known to have been missed, what is lost is unknown" {
    compile program heap/unseen_free.c -fno-builtin
    profile --heap ./program
    assert_json '.heap.allocations == 4 and .heap.lost_bytes == null'
    assert_json 'any(.notes[]; contains("live figures may be too high"))'
}

@test "each process has its own losses, and an exec has none" {
    compile leaks heap/leaks.c
    profile --heap --program '*leaks' ./leaks forks
    assert_names_hold
    assert_json '.heap.lost_bytes == 3010'
    profile --heap ./leaks shapes
    local expected
    expected=$(json .heap.lost_bytes)
    profile --heap ./leaks exec
    assert_equal "$(json .heap.lost_bytes)" "$expected"
    assert_json '.heap.sites[] | select(.bytes == 123) | .lost_bytes == null'
    assert_contains "$(xargs <<<"$stderr")" 'unknown 123 B, since a process ended in an exec'
}

@test "a detach finds them if the recording began with the program" {
    compile leaks heap/leaks.c
    mkfifo input gate
    exec_bounded cyglaunch -q --heap -o out sh -c 'exec 3<&0; ./leaks steps <&3 & read -r _ <gate' \
        <input >target.out 2>&1 &
    local job=$!
    exec 7>input
    wait_until grep -qs '^ready' target.out
    STARTED+=("$(awk '/^ready/ { print $2 }' target.out)")
    STEPS=0
    step
    echo >gate
    wait "$job"
    load_profile --pid "${STARTED[0]}" out/cygdata.*
    assert_names_hold
}

@test "after an attach, what is lost is unknown" {
    compile steps heap/leaks.c
    start ./steps steps
    STEPS=0 PLAIN_SUM=$(program_sum)
    attach_in_background --heap
    wait_until is_patched
    step
    echo >&7
    wait "$LAUNCHER_JOB"
    load_profile
    assert_json '.heap | .live_bytes > 0 and all(., .sites[]; .lost_bytes == null and .lost_objects == null)'
    assert_contains "$(xargs -0 <attach.err | tr '\n' ' ')" 'Which are lost is unknown'
    assert_refused 2 'which blocks are lost is unknown' cygreport --sort lost out/cygdata.*
    assert_refused 2 "from the program's start" cygreport --weight lost out/cygdata.*
}

@test "reports put what is lost first" {
    compile leaks heap/leaks.c
    profile --heap ./leaks shapes
    local lost
    lost=$(json .heap.lost_bytes)
    assert_contains "$(grep -A1 '^ *lost  allocated' <<<"$stderr" | tail -n 1)" ' lost leaks.c:'
    assert_contains "$stderr" 'still reachable 2.04 MiB'
    run -0 bounded cygreport --format heap out/cygdata.*
    assert_equal "$(grep -x '[A-Z][a-z-]*' <<<"$output" | head -n 1)" Lost
    assert_contains "$(grep -A2 -x Lost <<<"$output" | xargs)" '1,048,576 1 lost leaks.c:'
    assert_equal "$(cygreport --sort lost out/cygdata.* | tr -d , |
        awk '$2 ~ /%$/ { sum += $8 } END { print sum }')" "$lost"
    assert_equal "$(cygreport --format folded --weight lost out/cygdata.* |
        awk '{ sum += $NF } END { print sum }')" "$lost"
}
