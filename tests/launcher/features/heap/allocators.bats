#!/usr/bin/env bats
# --heap on allocators' own functions, on pools that --allocator names, and on mmap.
# shellcheck disable=SC2016 # jq has its own $.

load ../../../helpers

# Each function and kind, with the allocations, bytes, live objects and live bytes of its sites.
figures() {
    json '.functions as $all | .heap.sites | group_by([.stack[0], .kind])[]
        | [$all[.[0].stack[0]].name, .[0].kind,
           (map(.allocations), map(.bytes), map(.live_objects), map(.live_bytes) | add)] | join(" ")' |
        LC_ALL=C sort
}

assert_no_doubt() {
    assert_json '.lost_events == 0'
    # A busy machine can earn a note on the samples, which says nothing of the heap.
    assert_equal "$(json '.notes[] | select(test("between samples") | not)')" '' notes
}

# assert_stated SOURCE LABEL: the functions have the figures that the comments with this label state.
assert_stated() {
    local expected
    expected=$(sed -En "s|.*\* $2: ([^*]*[0-9]).*|\1|p" "$PROGRAMS/heap/$1" | LC_ALL=C sort)
    [[ $expected ]] || fail "$1 states no figures for $2"
    assert_status 0
    assert_equal "$(figures | awk 'NR == FNR { stated[$1]; next } $1 in stated' <(echo "$expected") -)" \
        "$expected"
    assert_no_doubt
}

# check_api LABEL [FLAG]...
check_api() {
    compile program heap/own_apis.c "-D$1" "${@:2}"
    profile --heap ./program
    assert_stated own_apis.c "$1"
}

@test "mimalloc's own functions, and its heaps" {
    check_api MIMALLOC -lmimalloc
    profile --heap -l 'libmimalloc*' ./program
    assert_stated own_apis.c MIMALLOC
    # Whether a copy's size can be seen depends on what the library has inlined.
    profile --heap ./program copied
    assert_json 'any(.heap.sites[]; .live_bytes == 7) or
        (.heap.bytes == null and any(.notes[]; contains("mi_strdup")))'
}

@test "jemalloc's, tcmalloc's and oneTBB's own functions" {
    check_api JEMALLOC -ljemalloc
    check_api TCMALLOC -ltcmalloc_minimal
    check_api TBB -ltbbmalloc
}

# assert_rusts_tally BUILD: the heap of the program's own code is what it has printed.
assert_rusts_tally() {
    assert_equal "$(json '.functions as $all
        | [.heap.sites[] | select(.kind == "heap" and ($all[.stack[0]].module | endswith("/program")))]
        | [map(.allocations), map(.bytes), map(.live_objects), map(.live_bytes) | add] | join(" ")')" \
        "$output" "$1"
    assert_no_doubt
}

@test "Rust's global allocator equals its own tally, whatever is behind it" {
    local flags
    compile libchosen.rlib heap/global_allocator.rs --cfg bump --crate-type rlib --crate-name chosen
    for flags in '--cfg system' '--cfg bump --cfg apart' '--cfg bump -C opt-level=0' \
        '--cfg mimalloc -l mimalloc' '--cfg mimalloc -l mimalloc --cfg apart' '--cfg user --extern chosen=libchosen.rlib'; do
        # shellcheck disable=SC2086 # It holds several words.
        compile program heap/global_allocator.rs $flags
        profile --heap ./program
        assert_status 0
        assert_rusts_tally "$flags"
    done
}

@test "a small Rust allocator is counted, or makes the heap unknown if it was inlined whole" {
    local kind
    for kind in bump mixed; do
        compile program heap/global_allocator.rs --cfg "$kind"
        profile --heap ./program
        # Older compilers, such as Debian 12's, put it in a function that they do not inline.
        if nm program | grep -qw __rg_alloc; then
            assert_rusts_tally "$kind"
        else
            assert_json '.heap.allocations == null and any(.notes[]; contains("#[inline(never)]"))'
        fi
    done
}

assert_heap_unknown() {
    assert_status 0
    assert_equal "$(json '.heap | [.allocations, .bytes, .peak_bytes, .live_bytes]' -c)" \
        '[null,null,null,null]' "$1"
}

@test "with LTO, a Rust allocator that has blocks of its own makes the heap unknown" {
    compile program heap/global_allocator.rs --cfg bump -C lto -C debuginfo=0
    profile --heap ./program
    assert_heap_unknown bump
    assert_contains "$(json '.notes[]')" 'without LTO'
    strip program
    profile --heap ./program
    assert_heap_unknown stripped
}

@test "with LTO, Rust keeps its totals on the system's allocator" {
    compile program heap/global_allocator.rs --cfg default -C lto -C debuginfo=0
    strip -o stripped program
    local name
    for name in program stripped; do
        profile --heap "./$name"
        assert_json '[.heap.sites[] | select(.live_bytes >= 100000) | .live_bytes] == [10000000]'
        assert_json '.heap.live_bytes >= 10000000'
        assert_no_doubt
    done
}

@test "a result from code that has no probe makes the heap unknown" {
    printf '%s\n' '#include <string.h>' 'static char pool[999], *next = pool, *volatile kept;' \
        '__attribute__((noinline)) void *valloc(size_t size) { return strchr(next += size, 0); }' \
        'int main(int argc, char **argv) { for (int i = 0; i < 3; i++) kept = valloc(argc + 40); }' >unseen.c
    compile program unseen.c -fno-builtin
    profile --heap ./program
    assert_heap_unknown valloc
    assert_contains "$(json '.notes[]')" 'from code that has no probe'
}

@test "each pool is a kind of its own, outside the totals" {
    compile pools heap/pools.cc
    profile --heap ./pools
    local totals
    totals=$(json '.heap | [.allocations, .bytes, .peak_bytes, .live_bytes]')
    profile --heap --allocator Arena::take:size=2 --allocator slab_alloc:size=5 --allocator slab_free:free=4 \
        --allocator pool_resize:size=2 --allocator pool_resize:free=1 ./pools
    assert_stated pools.cc POOLS
    assert_equal "$(json '.heap | [.allocations, .bytes, .peak_bytes, .live_bytes]')" "$totals"
}

@test "a clone's arguments are followed by its debug information, and an unknown name gets a note" {
    printf '%s\n' 'static char pool[99], *next = pool;' \
        '__attribute__((noinline)) static char *take(int unused, int size) { return next += size; }' \
        'int main(int argc, char **argv) { return take(1, argc + 40) == argv[0]; }' >cloned.c
    compile cloned cloned.c
    profile --heap --allocator take:size=2 --allocator absent:free=1 ./cloned
    assert_contains "$(json '.notes[]')" '--allocator absent names no function'
    assert_contains "$(figures)" 'main take 1 41 1 41'
    compile cloned cloned.c -g0
    profile --heap --allocator take:size=2 ./cloned
    assert_contains "$(json '.notes[]')" '--allocator take may lack the calls to take.'
    assert_json 'all(.heap.sites[]; .kind != "take")'
}

@test "a bad --allocator is refused" {
    assert_refused 125 'needs --heap' cyglaunch --allocator take:size=1 true
    local spec
    for spec in take :size=1 take:bytes=1 Arena::take; do
        assert_refused 125 'is not NAME:size=N' cyglaunch --heap --allocator "$spec" true
    done
    for spec in take:size=0 take:free=7 take:size= take:size=x; do
        assert_refused 125 --allocator cyglaunch --heap --allocator "$spec" true
    done
    assert_refused 125 'records anyway' cyglaunch --heap --allocator mmap:size=2 true
    assert_refused 125 contradicts cyglaunch --heap --allocator take:size=1 --allocator take:size=2 true
    assert_refused 125 'cannot be both' cyglaunch --heap --allocator take:size=1 --allocator take:free=1 true
}

@test "memory that grows unseen gets a note, until its allocator is named" {
    compile pools heap/pools.cc
    profile --heap ./pools hidden
    assert_json 'any(.notes[]; test("The memory of pools .* grew by at least 9\\.[0-9]+ MiB"))'
    profile --heap --allocator hidden_take:size=1 ./pools hidden
    assert_contains "$(figures)" 'main hidden_take 100 10000000 100 10000000'
    assert_no_doubt
}

@test "the program's mappings are a kind, and those of its allocator and threads are not" {
    local build
    for build in gcc 'gcc -static' 'musl-gcc -static' 'gcc -ltcmalloc_minimal' 'gcc -ljemalloc' \
        'gcc -l:libjemalloc.a -lm'; do
        read -ra build <<<"$build"
        COMPILER=${build[0]} compile program heap/mappings.c "${build[@]:1}"
        profile --heap ./program
        assert_stated mappings.c MAPPINGS
        assert_equal "$(figures | awk '$2 == "mmap" { print $1 }' | xargs)" 'churn cut_up moved over whole'
        assert_json '.heap | .bytes == ([.sites[] | select(.kind == "heap") | .bytes] | add)'
    done
}
