# A run that cannot write all of its files leaves the program unharmed, and a recording that opens.
load ../../helpers

setup() {
    enter_scratch
    gcc -O2 -pthread -o calculator "$ROOT/tests/bench/programs/calculator.c"
}

# on_small_disk SIZE COMMAND...: runs with a disk of that size at disk/, then copies it to out/.
on_small_disk() {
    mkdir disk
    unshare -rm mount -t tmpfs none disk 2>/dev/null || skip 'cannot mount in a user namespace'
    run --separate-stderr bounded unshare -rm sh -c '
        mount -t tmpfs -o "size=$0" none disk && "$@"
        status=$?
        cp -r disk out && df --output=avail -k disk | tail -n 1 >left && exit $status' "$@"
}

assert_stopped_early() {
    assert_status 125
    assert_equal "$output" "$(./calculator 100000)" stdout
    assert_contains "${stderr_lines[-1]}" "$1"
    load_profile
    assert_json '.partial and .calls > 0'
    bounded cygreport --format cyglog out/cygdata.* |
        awk '{n[$1]++} END {exit !(NR && n["+"] == n["-"])}'
}

@test "a recording stops by itself before the disk is full" {
    on_small_disk 2m cyglaunch -o disk ./calculator 100000
    assert_stopped_early 'the disk is nearly full'
    (($(<left) > 500))
}

@test "a disk that something else fills is reported, and what was recorded opens" {
    on_small_disk 2m cyglaunch -o disk sh -c \
        'cat /dev/zero >disk/filler 2>/dev/null; exec ./calculator 100000'
    assert_status 125
    assert_equal "$output" "$(./calculator 100000)" stdout
    assert_contains "${stderr_lines[-1]}" 'disk/cygdata.'
    load_profile
    assert_json .partial
}

@test "a recording stops before the limit on file size" {
    run --separate-stderr bounded bash -c 'ulimit -f 8000; cyglaunch -t -o out ./calculator 100000'
    assert_stopped_early 'limit on file size'
}

@test "a text file that does not fit is removed, and the recording is kept" {
    on_small_disk 2m cyglaunch -o disk ./calculator 3000
    assert_status 125
    assert_contains "${stderr_lines[-1]}" 'No space left on device'
    assert_equal "$(find out -name 'cyglog.*')" ''
    load_profile
    assert_json '.partial | not'
}

@test "the three files are private, follow no symlink, and take the first free name" {
    mkdir out
    run bounded cyglaunch -q -o first true
    [[ $(stat -c %a first/* | sort -u) == 600 ]]
    unshare -rpf --mount-proc true 2>/dev/null || skip 'cannot make a pid namespace'

    # Each run has its own pid namespace, so all have the same pid, as two hosts may.
    bounded unshare -rpf --mount-proc cyglaunch -q -o out ./calculator 1
    local pid
    pid=$(echo out/cygdata.* | cut -d. -f2)
    ln -s ../victim "out/cyglog.$pid.1"
    for _ in 1 2 3; do
        bounded unshare -rpf --mount-proc cyglaunch -q -o out ./calculator 1 &
    done
    wait
    [[ ! -e victim ]]
    assert_equal "$(cd out && echo cygdata.*)" "cygdata.$pid cygdata.$pid.2 cygdata.$pid.3 cygdata.$pid.4"
    load_profile
    assert_calls main 4
}

# assert_three_files FOLDER [SUFFIX]: a whole run of `sh -c '...; exec calculator 1'` ended there.
assert_three_files() {
    assert_status 0
    local log=("$1"/cyglog.*) id
    id=${log[0]##*/cyglog.}
    [[ $id =~ ^[0-9]+${2:-}$ && -s ${log[0]} && -s $1/cygreport.$id.txt ]]
    load_profile "$1/cygdata.$id"
    assert_json '.partial | not'
    assert_calls main 1
}

@test "a program that removes or replaces the recording or its folder still leaves three files" {
    local script
    for script in 'rm a/b/*' 'rm -r a' 'mv a/b a/c' 'rm -r a; mkdir -p a/b'; do
        run bounded cyglaunch -o a/b sh -c "$script; exec ./calculator 1"
        assert_three_files a/b
        rm -r a
    done
    for script in 'rm a/cygdata.$$; echo mine >a/cygdata.$$' 'echo mine >a/cygreport.$$.txt'; do
        run bounded cyglaunch -o a sh -c "$script; exec ./calculator 1"
        assert_three_files a '\.1'
        assert_equal "$(grep -lx mine a/* | wc -l) $(find a -type f | wc -l)" '1 4'
        rm -r a
    done
    mkdir here
    run bounded env -C here cyglaunch sh -c 'cd ..; rm -r here; exec ./calculator 1'
    assert_three_files here
}
