# What -f and -x can name other than by a function's own symbols.
load ../../helpers

compile_measurer() {
    cat >measurer.c <<<'#include <string.h>
        int main(int argc, char **argv) { size_t sum = 0; for (int i = 0; i < 1000; i++) sum += strlen(argv[argc - 1]); return !sum; }'
    compile measurer measurer.c -O0 -fno-builtin
}

@test "-f strlen counts the variant that the IFUNC chose" {
    compile_measurer
    profile -l 'libc.so*' -f strlen ./measurer
    assert_json '[.functions[] | select(.calls >= 1000)] | length == 1'
}

@test "-f with a function of a system library suggests -l" {
    compile_measurer
    profile -f malloc -f nowhere ./measurer
    assert_json '.notes | sort == ["-f '\''malloc'\'' matched nothing. It is in libc.so.6; add -l libc.so.6.",
        "-f '\''nowhere'\'' matched nothing."]'
}

@test "the name of a function with no symbol can be given to -f and -x" {
    compile suite partly_run.c -s
    profile -F 0 ./suite
    local name
    name=$(json '.functions[] | select(.calls == 3).name')
    assert_contains "$name" suite+0x
    profile -F 0 -f "$name" ./suite
    assert_json '.calls == 3 and .notes == []'
    profile -F 0 -x "$name" ./suite
    assert_json '.calls > 0 and all(.functions[]; .calls != 3)'
}
