#!/usr/bin/env bats
# --heap with an allocator that an IFUNC resolver chooses.

load ../../../helpers

# profile_with [FLAG]...: the flags are the library's.
profile_with() {
    compile libchosen.so names/chosen_malloc.c -DLIBRARY -fno-builtin -shared -fPIC -w "$@"
    compile app names/chosen_malloc.c -fno-builtin -L. -lchosen -Wl,-rpath,"$PWD"
    profile --heap ./app
    assert_status 0
}

@test "every allocation is seen, however the resolver was compiled" {
    for compiler in gcc clang; do
        for flags in -O0 '-O2 -s'; do
            # shellcheck disable=SC2086 # It holds several words.
            COMPILER=$compiler profile_with $flags
            assert_equal "$(json '[.heap.allocations, .heap.bytes]' -c)" '[1000,48000]' "$compiler $flags"
            assert_json 'all(.notes[]; test("heap") | not)'
        done
    done
}

# It is last in its library, with no room for a jump.
@test "an empty free that cannot be probed leaves the allocations known" {
    echo 'void free(void *block) { (void)block; }' >free.c
    profile_with -DFREE_ELSEWHERE free.c
    assert_equal "$(json '[.heap.allocations, .heap.bytes]' -c)" '[1000,48000]'
}

@test "a choice that cannot be told makes the figures unknown" {
    profile_with -DHIDDEN
    assert_json '.heap.allocations == null and .heap.bytes == null'
    assert_contains "$(json '.notes[]')" libchosen.so
}
