# Lua and SQLite as the distribution built them, checked against an independent count.
load ../helpers
load ../order

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    local sources=$ROOT/tests/bench/programs
    compile lua "$sources/lua.c" "$PROGRAMS/repeatable.c" -no-pie -I/usr/include/lua5.4 \
        -Wl,--wrap={main,realloc,free,time,clock} -l:liblua5.4.a -lm
    compile sqlite "$sources/sqlite.c" -l:libsqlite3.a -lm
    compile fib "$sources/fib.c"
}

setup() {
    enter_scratch
    PATH=$BATS_FILE_TMPDIR:$PATH
}

assert_counts_equal_callgrind() {
    bounded valgrind -q --tool=callgrind --callgrind-out-file=callgrind.out --dump-instr=yes \
        --collect-jumps=yes --skip-plt=no --compress-pos=no --compress-strings=no "$@"
    profile_unchanged -- "$@"
    python3 "$ROOT/tests/compare_callgrind.py" "$(command -v "$1")" callgrind.out profile.json
    assert_json '.lost_events == 0'
    assert_json '.probes | .jump / .functions >= 0.99 and .skipped / .functions <= 0.002'
}

assert_modes_agree() {
    profile "$@"
    assert_status 0
    counts_and_arcs >default
    order_of_calls >default.log
    for mode in --times --breakpoints=all; do
        profile "$mode" "$@"
        counts_and_arcs | diff default -
        order_of_calls | cmp default.log -
    done
    assert_json '.probes.jump == 0 and .probes.breakpoint > 500'
}

@test "Lua: each count equals callgrind's, and jumps reach 99% of functions" {
    assert_counts_equal_callgrind lua "$ROOT/tests/bench/programs/workload.lua" 3 with-longjmp
}

@test "SQLite: each count equals callgrind's, and jumps reach 99% of functions" {
    assert_counts_equal_callgrind sqlite 5000
}

@test "Lua: jumps, timestamps and breakpoints give the same counts, arcs and order" {
    cat >small.lua <<'LUA'
local words = {}
for n in coroutine.wrap(function() for i = 1, 50 do coroutine.yield(i) end end) do
    words[n] = select(2, pcall(error, ("%x"):format(n * 37))):upper()
end
table.sort(words)
print((table.concat(words, " "):gsub("%d", "_")))
LUA
    assert_modes_agree lua small.lua
}

@test "SQLite: jumps, timestamps and breakpoints give the same counts, arcs and order" {
    assert_modes_agree sqlite 20
}

@test "a billion calls: none is lost, in under 100 MB" {
    LIMIT_SECONDS=300 bounded time -f %M -o peak_kb cyglaunch -q -o out fib 43
    load_profile
    assert_calls fib 1402817465
    assert_json '.lost_events == 0'
    (($(<peak_kb) * 1024 < 100000000)) || fail "peak: $(<peak_kb) kB"
}
