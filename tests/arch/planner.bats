# What the planner must find out about real binaries. Its tactics are tested in planner_test.c.
load ../helpers

# verdict PROGRAM FUNCTION: how --list says that it would be probed.
verdict() {
    bounded cyglaunch --list -f "$2" "$1" | awk 'NR == 2 { $1 = ""; print substr($0, 2) }'
}

# assert_jump_share PROGRAM PER_MILLE
assert_jump_share() {
    local heading
    heading=$(bounded cyglaunch --list "$1" | sed -n 1p)
    [[ $heading =~ ([0-9]+)\ functions,\ ([0-9]+)\ jump ]]
    ((BASH_REMATCH[2] * 1000 >= BASH_REMATCH[1] * $2)) || fail "$heading"
}

@test "random C programs keep their checksum, and have the calls that they counted" {
    BUILD=$BUILD LIMIT_SECONDS=300 bounded "$ROOT/tests/csmith/compare" 1 18
}

@test "a cold part belongs to its function, with or without symbols" {
    compile cold planner/cold_cases.c
    profile_unchanged -- ./cold
    assert_arc main sort_out 1000
    assert_arc main leaf 1000
    local by_address='[.functions[] | select(.calls >= 250) | [.address, .calls]] | sort' with_symbols
    with_symbols=$(json "$by_address" -c)
    strip cold
    profile_unchanged -- ./cold
    assert_equal "$(json "$by_address" -c)" "$with_symbols"
    assert_json '.probes.jump == .probes.functions'
}

@test "text relocations, restartable sequences and signal trampolines keep their bytes" {
    for packing in pack-relative-relocs nopack-relative-relocs; do
        compile fixed planner/fixed_bytes.c -Wl,-z,notext,-z,$packing
        profile_unchanged -- ./fixed
        assert_calls relocated_later 1
        assert_equal "$(verdict ./fixed relocated)" \
            "$(by_machine 'skipped relocated: its first instruction cannot be moved' 'jump relocated')"
        assert_contains "$(verdict ./fixed restartable)" 'skipped restartable: it starts in a restartable'
        assert_contains "$(verdict ./fixed restorer)" "skipped restorer: unwinders know a signal's return"
    done
}

@test "a restartable sequence is also found with no section to list it" {
    compile fixed planner/fixed_bytes.c -Wl,-z,notext
    objcopy --rename-section __rseq_cs=other fixed
    assert_contains "$(verdict ./fixed restartable)" 'skipped restartable: it starts in a restartable'
}

@test "no label of a table of differences is patched over" {
    for flags in -O0 -O2 -Os '-fno-pie -no-pie'; do
        # shellcheck disable=SC2086
        compile labels planner/label_offsets.c $flags
        profile_unchanged -- ./labels
        assert_arc main interpret 256
        [[ $flags == *no-pie ]] || assert_equal "$(verdict ./labels interpret)" 'jump interpret' "$flags"
    done
}

@test "no case of a table in the large code model is patched over" {
    for flags in -O1 -Os -O2; do
        compile cases planner/falling_cases.c $flags -mcmodel=large -fno-align-functions \
            "$(by_machine -fPIE -fno-pie)" "$(by_machine -pie -no-pie)"
        profile_unchanged -- ./cases
        assert_calls fall 900
        assert_equal "$(verdict ./cases fall)" 'jump fall' $flags
    done
}

@test "callers are known after __builtin_longjmp and a goto out of a nested function" {
    for build in 'gcc -O0' 'gcc -O1' "gcc -O2 $PROTECT_BRANCHES" 'gcc -fno-pie -no-pie' 'clang -O2'; do
        [[ $build != clang* || $MACHINE == x86_64 ]] || continue # clang has the builtin for no other.
        # shellcheck disable=SC2086
        COMPILER=${build%% *} compile jumps planner/builtin_jumps.c ${build#* }
        profile_unchanged -- ./jumps
        assert_arc main catch_jump 1000
        assert_arc catch_jump leaf 1000
        assert_arc main catch_goto 1000
        assert_arc catch_goto leaf 1000
    done
}

@test "a split stack resumes its function past a return" {
    only_on x86_64 'gcc has no split stacks elsewhere'
    compile split planner/split_stack.c -Os -fsplit-stack
    profile_unchanged -- ./split
    assert_calls descend 20001
}

@test "99.5% of functions have jumps at all sites in unoptimized C++, in Rust and in a static libc" {
    compile shapes "$ROOT/tests/bench/programs/shapes.cc" -O0 -g0
    assert_jump_share ./shapes 995
    compile words "$ROOT/tests/bench/programs/words.rs" -C opt-level=0
    assert_jump_share ./words 995
    COMPILER=musl-gcc compile small planner/label_offsets.c -Os -static -Wl,--whole-archive -lc -Wl,--no-whole-archive
    assert_jump_share ./small 995
}

@test "blocks in sections of their own belong to their function" {
    only_on x86_64 'clang makes such sections for no other'
    clang -O2 -fbasic-block-sections=all -o app -x c - <<<'volatile int sink;
        __attribute__((noinline)) void leaf(void) { sink++; }
        __attribute__((noinline)) void pick(int n) { if (n % 3) leaf(); else sink--; sink++; }
        int main(int count, char **words) { for (int i = 0; i < 30 * count; i++) pick(i); return 0; }'
    nm app | grep -q 'pick.__part'
    profile ./app
    assert_calls pick 30
    assert_arc main pick 30
    assert_arc pick leaf 20
    assert_json '[.functions[] | select(.name | contains("__part"))] == []'
}

@test "a large array after the code costs no function its probe" {
    compile program planner/large_array.c -no-pie
    profile -q ./program
    assert_arc main f4999 7
}
