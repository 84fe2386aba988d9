#!/usr/bin/env bats
# Allocation sites. HANDOFFS and HANDOFF_RUNS scale the test of frees across threads.
# shellcheck disable=SC2016 # jq has its own $.

load ../../../helpers
load ../../../attach

BENCH=$ROOT/tests/bench/programs

# assert_lines SOURCE: each line that ends in `/* = ALLOCATIONS BYTES OBJECTS BYTES */` was charged
# with just that, the last two being what is live.
assert_lines() {
    local expected actual
    expected=$(grep -n '/\* = ' "$PROGRAMS/heap/$1" | sed -E 's|:.*/\* =(.*) \*/|\1|')
    actual=$(bounded cygreport --format heap --depth 1 out/cygdata.* | sed '1,/^ *rank /d' | tr -d , |
        awk -v file="$1" -v lines="$(cut -d ' ' -f 1 <<<"$expected" | xargs)" '
            $2 ~ /%$|^-$/ && split($NF, place, ":") == 2 && place[1] == file {
                n = place[2]; count[n] += $7; bytes[n] += $6; objects[n] += $5; live[n] += $4
            }
            END {
                for (i = 1; i <= split(lines, list); i++) {
                    n = list[i]; print n, count[n] + 0, bytes[n] + 0, objects[n] + 0, live[n] + 0
                }
            }')
    [[ $expected ]] || fail "no line of $1 states its figures"
    diff <(echo "$expected") <(echo "$actual") >&2
    assert_json '.lost_events == 0 and all(.heap.sites[]; .allocations > 0)'
    # A busy machine can earn a note on the samples, which says nothing of the heap.
    assert_equal "$(json '.notes[] | select(test("between samples") | not)')" '' notes
}

# check_lines SOURCE [FLAG]...
check_lines() {
    compile program "heap/$1" "${@:2}"
    profile --heap ./program
    assert_status 0
    assert_lines "$1"
}

# figures FUNCTION: allocations, bytes, live objects and live bytes of the sites in it.
figures() {
    json '.functions as $all | [.heap.sites[] | select($all[.stack[0]] | is($name))]
        | [map(.allocations), map(.bytes), map(.live_objects), map(.live_bytes)]
        | map(add // 0) | join(" ")' --arg name "$1"
}

# Each site as its bytes and its stack, sorted.
stacks() {
    json '.functions as $all | .heap.sites[] | "\(.bytes) \(.stack | map($all[.].name) | join(" "))"' |
        sort -n
}

# Without its two options, valgrind makes the libraries free their own memory at exit.
assert_valgrind_totals() {
    local totals
    totals=$(bounded valgrind --run-libc-freeres=no --run-cxx-freeres=no --undef-value-errors=no \
        --leak-check=no "$@" 2>&1 >/dev/null | tr -d , |
        awk '/in use at exit/ { live = $6 } /total heap usage/ { print $5, $9, live }')
    bounded cyglaunch -q --heap -o totals "$@" >/dev/null
    load_profile totals/cygdata.*
    assert_equal "$(json '.heap | "\(.allocations) \(.bytes) \(.live_bytes)"')" "$totals"
    assert_json '.heap.allocations > 5000'
    rm -r totals
}

@test "the totals of Lua equal valgrind's" {
    compile lua "$BENCH/lua.c" -I/usr/include/lua5.4 -l:liblua5.4.a -lm
    assert_valgrind_totals ./lua "$BENCH/workload.lua" 1
}

@test "the totals of SQLite equal valgrind's" {
    compile sqlite "$BENCH/sqlite.c" -l:libsqlite3.a -lm
    assert_valgrind_totals ./sqlite 2000
}

@test "the totals of a C++ program equal valgrind's" {
    compile shapes "$BENCH/shapes.cc"
    assert_valgrind_totals ./shapes 10
}

@test "glibc: each line has its own bytes, dynamic and static" {
    check_lines forms.c
    check_lines forms.c -O0
    check_lines forms.c -static
    check_lines forms.c -static-pie
    COMPILER=clang check_lines forms.c -fno-plt
}

@test "musl: each line has its own bytes, dynamic and static" {
    COMPILER=musl-gcc check_lines forms.c
    COMPILER=musl-gcc check_lines forms.c -static
}

@test "jemalloc: each line has its own bytes, as a library and linked in" {
    check_lines forms.c -ljemalloc
    check_lines forms.c -l:libjemalloc_pic.a -lm
    check_lines operators.cc -ljemalloc
}

@test "tcmalloc: each line has its own bytes, as a library and linked in" {
    check_lines forms.c -ltcmalloc_minimal
    check_lines operators.cc -ltcmalloc_minimal
    check_lines operators.cc -l:libtcmalloc_minimal.a
}

@test "mimalloc: each line has its own bytes" {
    check_lines forms.c -lmimalloc
    # Its new aborts where others throw, so the failing calls are left out.
    compile program heap/operators.cc -lmimalloc
    profile --heap ./program without-failures
    assert_equal "$(figures 'forms()')" '6703 2106509 703 1058509'
    assert_json '.lost_events == 0'
}

@test "Scudo, which is known only by the standard names: each line has its own bytes" {
    export SCUDO_OPTIONS=may_return_null=1
    check_lines forms.c "$(clang -print-file-name="libclang_rt.scudo_standalone-$MACHINE.so")" "-Wl,-rpath,$(clang -print-runtime-dir)"
}

@test "oneTBB's malloc, which works in another library: each line has its own bytes" {
    check_lines forms.c -ltbbmalloc_proxy
    check_lines operators.cc -ltbbmalloc_proxy
}

@test "a result is found through slots, pointers and helpers, also in another library" {
    local here=(-L. "-Wl,-rpath,$PWD,-rpath-link,$PWD") source=$PROGRAMS/heap/layered_allocator.c
    compile libback.so "$source" -DBACK -fno-builtin -shared -fPIC
    compile libfront.so "$source" -DFRONT -fno-builtin -shared -fPIC "${here[@]}" -lback
    check_lines forms.c "${here[@]}" -lfront
    profile --heap -S ./program
    assert_lines forms.c
    check_lines forms.c "$source" -DFRONT -DBACK -fno-builtin
    check_lines forms.c "$source" -DFRONT -DBACK -fno-builtin -O0
}

@test "new counts once, also when it throws or the program has its own" {
    check_lines operators.cc
    check_lines operators.cc -static
    check_lines operators.cc -DOWN_OPERATORS
}

@test "a handler may allocate in the middle of an allocator" {
    check_lines own_allocator.c -fno-builtin
}

@test "the figures are the same in every mode" {
    compile program heap/forms.c
    compile static heap/forms.c -static
    compile hooked heap/forms.c -finstrument-functions
    for words in '--times ./program' '--breakpoints=all ./program' '-f main ./program' \
        '-l libc.so* ./program' ./hooked '-S ./static' '-S ./program'; do
        read -ra words <<<"$words"
        profile --heap "${words[@]}"
        assert_lines forms.c
    done
    assert_json 'all(.functions[]; .calls == null) and all(.heap.sites[]; .stack | length == 1)'
}

@test "an attach has each line's bytes, and passes over older blocks" {
    for flag in -O2 -static; do
        rm -f input target.out
        compile steps heap/forms.c "$flag"
        start ./steps wait
        STEPS=0 PLAIN_SUM=$(program_sum)
        attach_in_background --heap
        wait_until is_patched
        step
        kill -INT "$LAUNCHER"
        wait "$LAUNCHER_JOB"
        echo >&7
        wait "$TARGET_JOB"
        load_profile
        assert_lines forms.c
        assert_equal "$(figures main)" '1 7000 1 7000'
        assert_contains "$(stacks)" '300300 plain main'
    done
}

@test "a block from before a pause is not reported as a leak" {
    compile steps heap/scenes.c
    start ./steps steps
    STEPS=0 PLAIN_SUM=$(program_sum)
    attach_in_background --heap --paused
    for state in is_patched is_plain; do
        kill -USR1 "$LAUNCHER"
        wait_until "$state"
        step
    done
    kill -USR1 "$LAUNCHER"
    wait_until is_patched
    echo >&7
    wait "$LAUNCHER_JOB"
    load_profile
    assert_equal "$(figures early), $(figures shared), $(figures late)" \
        '1 1000 0 0, 0 0 0 0, 1 300 1 300'
}

@test "stacks hold the probed callers, across libraries, fibers and handlers" {
    compile scenes heap/scenes.c
    profile --heap ./scenes stacks
    assert_equal "$(stacks | sed -E 's/_+strdup/strdup/')" '5 strdup compare sorts stacks main
10 shared handler
20 early inner outer stacks main
20 early inner stacks main
400 early outer stacks main
6000 late fiber'
}

@test "each site has its share of the peak" {
    compile scenes heap/scenes.c
    profile --heap ./scenes peak
    assert_json '.heap | .peak_bytes == 7000 and .live_bytes == 6100 and .bytes == 18100'
    assert_equal "$(cygreport --format heap --sort peak --depth 1 --top 3 out/cygdata.* |
        awk '$2 ~ /%/ { print $8, $9 }' | xargs)" '4,000 shared 3,000 early 0 late'
}

@test "a fork child frees its own copy, and a vfork child its parent's block" {
    compile scenes heap/scenes.c
    profile --heap ./scenes forks
    assert_equal "$(figures early), $(figures shared), $(figures late)" \
        '1 1000 1 1000, 2 20007 0 0, 1 300000 1 300000'
    assert_json '.heap.peak_bytes == 320000'
}

@test "blocks that other threads free leave exactly the live set" {
    compile handoff heap/handoff.c
    compile cached heap/handoff.c -ltcmalloc_minimal
    local round program objects bytes allocations
    for ((round = 0; round < ${HANDOFF_RUNS:-1}; round++)); do
        for program in ./handoff ./cached; do
            profile --heap "$program" "${HANDOFFS:-2000000}"
            read -r objects bytes allocations <<<"$output"
            assert_equal "$(figures make | cut -d ' ' -f 1,3,4)" "$allocations $objects $bytes"
        done
    done
}

@test "memory does not grow with allocations, even if each has a new stack" {
    compile scenes heap/scenes.c
    local depth kilobytes=()
    for depth in 17 22; do
        bounded time -f %M -o peak cyglaunch -q --heap -o "$depth" ./scenes tree "$depth"
        kilobytes+=("$(cat peak)")
        load_profile "$depth"/cygdata.*
        assert_equal "$(figures early)" "$((1 << depth)) $((8 << depth)) 0 0"
    done
    ((kilobytes[1] < kilobytes[0] * 3 / 2)) || fail "peak memory in kB: ${kilobytes[*]}"
}

@test "with no allocator to be found, the figures are unknown" {
    compile stripped heap/forms.c -static -s
    profile --heap ./stripped
    assert_status 0
    assert_contains "$stderr" 'no allocator was found'
    assert_json '.heap | .allocations == null and .live_bytes == null and .sites == []'
    profile --heap sh -c './stripped; true'
    assert_contains "$(tr '\n' ' ' <<<"$stderr")" '/stripped has no allocator'
}

@test "a function whose arguments are recorded is not taken for an allocator" {
    compile program traveller.c
    profile --heap -a 'with_*' -a main -a spin ./program
    assert_json '[.heap.sites[].allocations] == [100]'
}
