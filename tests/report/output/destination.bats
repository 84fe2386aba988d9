#!/usr/bin/env bats
# What cygreport reads and writes: old files survive, and arguments stay out of what people share.
# shellcheck disable=SC2016,SC2154 # The inner shells have their own $, and bats sets stderr.

load ../../helpers

SECRET=--token=hunter2
EXPORTS='html pprof callgrind chrome'

setup_file() {
    cd "$BATS_FILE_TMPDIR" || return
    compile 'my app' report/partial.c
    # The note on a child that cannot be profiled quotes its command line.
    compile_narrow i386
    bounded cyglaunch -q -o out --times sh -c "./i386 -v; ./i386 -v $SECRET; './my app' $SECRET; true"
}

setup() {
    enter_scratch
    cp "$BATS_FILE_TMPDIR"/out/cygdata.* recording
    umask 022
}

content() {
    zcat -f <"$1" | tr -d '\0'
}

@test "arguments are in an export only with --command-lines, which makes it private" {
    for format in $EXPORTS; do
        bounded cygreport --format "$format" -o "$format" recording
        assert_equal "$(content "$format" | grep -ac hunter2) $(stat -c %a "$format")" '0 644' "$format"
        for file in "$format" "$format.new"; do
            bounded cygreport --format "$format" --command-lines -o "$file" recording
            content "$file" | grep -aq -- "$SECRET"
            assert_equal "$(stat -c %a "$file")" 600 "$file"
        done
    done
}

@test "an export without arguments still names the programs, and keeps its notes" {
    bounded cygreport --format chrome recording >trace.json
    assert_equal "$(jq -c '[.traceEvents[] | select(.name == "process_name").args.name] | unique' trace.json)" \
        '["./i386","./my app","sh"]'
    bounded cygreport --format html recording | grep -q 'Counts are incomplete. ./i386 was not profiled'
}

@test "every format is either private or free of arguments" {
    for format in $(cygreport --help | sed -n '/^Formats:/,/^$/s/^  \([a-z]*\) .*/\1/p'); do
        [[ $format != @(heap|values|lcov) ]] || continue # The recording has none, and no whole counts.
        bounded cygreport --format "$format" -o "$format" recording
        [[ $(stat -c %a "$format") == 600 ]] || ! content "$format" | grep -aq hunter2 || fail "$format is open to all"
    done
    assert_equal "$(stat -c %a json text folded "$BATS_FILE_TMPDIR"/out/* | xargs)" '600 600 644 600 600 600'
    umask 027
    bounded cygreport --format html -o strict recording
    assert_equal "$(stat -c %a strict)" 640
}

@test "-o keeps the old file when the new one does not fit the limit on file size" {
    echo old >page
    assert_refused 2 'File too large' bash -c 'ulimit -f 1; cygreport --format html -o page recording'
    assert_equal "$(<page) $(shopt -s dotglob && echo *)" 'old page recording'
}

@test "-o keeps the old file on a full disk" {
    mkdir disk
    unshare -rm mount -t tmpfs none disk 2>/dev/null || skip 'cannot mount in a user namespace'
    run -0 bounded unshare -rm bash -c 'mount -t tmpfs -o size=16k none disk && cd disk && echo old >page && echo old >linked &&
        ln linked twin && for file in page linked; do cygreport --format html -o $file ../recording; echo $? $(<$file); done; ls -A'
    assert_equal "$(grep -c 'No space left on device' <<<"$output")" 2
    assert_equal "$(grep -v space <<<"$output" | xargs)" '2 old 2 old linked page twin'
}

@test "-o keeps the permissions and the other names of the file that it replaces" {
    seq 100000 >single
    cp single linked
    ln linked twin
    chmod 640 single linked
    for file in single linked; do
        bounded cygreport --format flat -o $file recording
    done
    bounded cygreport --format flat recording | cmp - single
    cmp single twin
    assert_equal "$(stat -c %a single twin | xargs) $(shopt -s dotglob && echo *)" '640 640 linked recording single twin'
}

@test "with no recording named, those of other users are passed over" {
    ((EUID == 0)) || skip 'only root can give a file away'
    install -o 65534 recording cygdata.2
    ln -s recording cygdata.3
    chown -h 65534 cygdata.3
    assert_refused 2 'no cygdata.PID in this folder is yours' cygreport
    cp "$ROOT/tests/fixtures/version-1.cygdata" cygdata.1
    touch -d yesterday cygdata.1
    assert_contains "$(bounded cygreport --format flat)" 'Profile of ./work'
    assert_contains "$(bounded cygreport --format flat cygdata.2)" 'Profile of sh'
}
