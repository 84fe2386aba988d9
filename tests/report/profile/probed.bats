# What never ran: --format unused and --format lcov.
load ../../helpers

# The names under the title that starts with $1.
listed() {
    sed -n "/^$1/,/^\$/p" <<<"$output" | awk 'NR > 2 && NF {print $2}' | xargs
}

@test "unused lists what a test suite never calls, but not what ran inlined or had no probe" {
    local compiler
    for compiler in gcc clang; do
        COMPILER=$compiler compile suite partly_run.c
        profile ./suite
        run -0 bounded cygreport --format unused out
        assert_equal "$(listed 'Never ran')" 'tested_on_request never_tested'
        assert_contains "$output" 'never_tested partly_run.c:18'
        assert_contains "$output" '1 more had no call, but may have run where'
    done
    profile -x never_tested ./suite
    run -0 bounded cygreport --format unused out
    assert_equal "$(listed 'Never ran')" tested_on_request
}

@test "genhtml reads the coverage of two runs in a folder" {
    compile suite partly_run.c
    bounded cyglaunch -q -o runs ./suite
    bounded cyglaunch -q -o runs ./suite more
    bounded cygreport --format lcov -o suite.info runs
    assert_equal "$(sed -n 's/^FNDA://p' suite.info | xargs)" \
        '6,tested 1,tested_on_request 0,never_tested 2,main'
    run -0 bounded genhtml -o pages suite.info
    assert_contains "$output" '(3 of 4 functions)'
}

@test "a function that one test program calls, or has inlined, is not unused in another" {
    cat >first.c <<EOF
#undef main
int tested_on_request(int);
int main(void) { return tested_on_request(0); }
EOF
    compile first ../programs/partly_run.c first.c -O0 -Dmain=unused_main
    compile second partly_run.c -fwhole-program
    profile sh -c './first; ./second'
    run -0 bounded cygreport --format unused out
    assert_equal "$(listed 'Never ran')" 'never_tested unused_main'
    run -0 bounded cygreport --format lcov out
    assert_equal "$(sed -n 's/^FNDA://p' <<<"$output" | grep -v main | xargs)" \
        '3,tested 1,tested_on_request 0,never_tested'
}

@test "the functions of a stripped program are not listed until it has names" {
    compile suite partly_run.c -Wl,--build-id
    strip -o bare suite
    profile ./bare
    run -0 bounded cygreport --format unused out
    assert_equal "$(listed 'Left out')" "$PWD/bare"
    [[ $output != *bare+0x* ]]
    run -0 bounded cygreport --format unused --symbols suite out
    assert_equal "$(listed 'Never ran')" 'tested_on_request never_tested'
}

@test "--program keeps a suite's coverage, and a module that also ran without probes is named" {
    compile suite partly_run.c
    profile --program suite sh -c './suite; true'
    run -0 bounded cygreport --format unused out
    assert_equal "$(listed 'Never ran')" 'tested_on_request never_tested'
    bounded cyglaunch -q -o out --program sh sh -c './suite more; true'
    run -0 bounded cygreport --format unused out
    assert_equal "$(listed 'Never ran')" ''
    assert_contains "$output" 'suite (a process ran it without probes)'
}

@test "lcov gives no count to functions that the linker folded" {
    compile folded names/folded.c -ffunction-sections -fno-ipa-icf -fuse-ld=lld -Wl,--icf=all
    profile ./folded
    run -0 bounded cygreport --format lcov out
    assert_equal "$(sed -n 's/^FNDA://p' <<<"$output" | xargs)" 1,main
}

@test "without debug information nothing is said never to have run" {
    compile suite partly_run.c -g0
    profile ./suite
    run -0 bounded cygreport --format unused out
    assert_equal "$(listed 'Never ran')" ''
    assert_contains "$(listed 'Had no call')" never_tested
    assert_refused 2 'build with -g' cygreport --format lcov out
}

@test "coverage that cannot be known is refused with the cause" {
    compile suite partly_run.c
    profile -S ./suite
    assert_refused 2 'record without -S' cygreport --format unused out
    profile --paused ./suite
    assert_refused 2 'incomplete' cygreport --format lcov out
    profile ./suite
    rm suite
    assert_refused 2 'not on this machine' cygreport --format unused out
}

@test "a constructor or a destructor that ran inlined is not called unused" {
    local compiler
    for compiler in g++ clang++; do
        COMPILER=$compiler compile members inlined_members.cc
        profile ./members
        run -0 bounded cygreport --format unused out
        assert_equal "$(listed 'Never ran')" 'Spare::Spare()'
        assert_contains "$output" '2 more had no call'
    done
}

@test "unused finds the sources in split DWARF" {
    local compiler version
    for compiler in gcc clang; do
        for version in 4 5; do
            COMPILER=$compiler compile suite.o partly_run.c -c "-gdwarf-$version" -gsplit-dwarf
            "$compiler" suite.o -o suite
            profile ./suite
            run -0 bounded cygreport --format unused out
            assert_equal "$(listed 'Never ran')" 'tested_on_request never_tested'
            assert_contains "$output" 'never_tested partly_run.c:18'
        done
    done
}

@test "a Go program has coverage, which --focus narrows to one package" {
    compile suite partly_run.go
    profile ./suite
    bounded cygreport --format lcov -o suite.info out
    assert_equal "$(sed -n '/^SF:.*partly_run.go/,/^end/s/^FNDA://p' suite.info | xargs)" \
        '1,main.tested 0,main.neverTested 1,main.main'
    assert_lacks autogenerated cat suite.info
    run -0 bounded cygreport --format unused --focus 'main.*' out
    assert_equal "$(listed 'Never ran')" main.neverTested
    assert_refused 2 "matches 'missing'" cygreport --format unused --focus missing out
}
