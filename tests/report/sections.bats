# What the summary and the saved report leave out, and what they advise.
load ../helpers

@test "the summary has no empty rows, and tells a program that only waited of --wall" {
    compile suite partly_run.c
    profile ./suite
    assert_contains "$stderr" tested
    [[ $stderr != *_init* && $stderr != *--wall* ]]
    profile sleep 0.5
    assert_contains "$stderr" 'record with --wall'
}

@test "the saved report of a large program is short, and says how to get the rest" {
    {
        printf 'void f%d(void) {}\n' {1..500}
        printf 'int main(void) {\n'
        printf 'f%d();\n' {1..500}
        printf '}\n'
    } >many.c
    compile many many.c -O0
    profile -F 0 ./many
    (($(wc -l <out/cygreport.*.txt) < 500))
    cd out
    run -0 bounded sh -c "$(tail -n 1 cygreport.*.txt)"
    assert_contains "$output" f499
}

@test "--no-cyglog writes no text trace, and the recording still has the order" {
    compile suite partly_run.c
    profile --no-cyglog ./suite
    assert_equal "$(find out -type f | wc -l)" 2
    [[ $stderr == *Wrote* && $stderr != *cyglog* ]]
    assert_contains "$(bounded cygreport --format cyglog out)" '+ 1 0x'
}
