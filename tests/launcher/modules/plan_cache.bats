# Plans that are kept between runs, and every reason not to trust one.
load ../../helpers

setup() {
    enter_scratch
    PLANS=$XDG_CACHE_HOME/cyglaunch
    compile adder startup/adder.c -DFILLER_KB=300
}

# run_adder [SUM] [OPTION]...: the program's result and its profile are right.
run_adder() {
    profile -q "${@:2}" ./adder
    assert_status 0
    assert_equal "$output$stderr" "${1:-100000}"
    assert_arc main add 100
}

plan_count() {
    find "$PLANS" -type f 2>/dev/null | wc -l
}

# Sets $plan. Its second name, `first`, tells whether it has been replaced since.
keep_first_plan() {
    run_adder
    assert_equal "$(plan_count)" 1
    plan=$(echo "$PLANS"/*)
    ln -f "$plan" first
}

assert_planned_again() {
    run_adder
    [[ -f $plan && ! $plan -ef first ]] || fail "the plan was not replaced: $1"
    ln -f "$plan" first
}

@test "a later run uses the private plan of the first, and has the same report" {
    keep_first_plan
    assert_equal "$(stat -c %a "$PLANS" "$plan" | xargs)" '700 600'
    local report skipped
    report=$(json .probes -c)$(counts_and_arcs)
    skipped=$(grep -h cramped out/cygreport.*.txt)
    touch -d 2001-01-01 "$plan"
    cp adder copy && mv copy adder
    run_adder
    [[ $plan -ef first && $(plan_count) == 1 ]] || fail 'it was planned again'
    [[ $(date -r "$plan" +%Y) != 2001 ]] || fail 'the plan was not marked as used'
    assert_equal "$(json .probes -c)$(counts_and_arcs)" "$report"
    assert_equal "$(grep -h cramped out/cygreport.*.txt)" "$skipped"
}

@test "a file with other code is planned anew, even with the same inode, size, time and build id" {
    compile adder startup/adder.c -DFILLER_KB=300 -Wl,--build-id=0x1234
    compile other startup/adder.c -DFILLER_KB=300 -Wl,--build-id=0x1234 -DSTEP=2000
    keep_first_plan
    touch -r adder other
    cp --preserve=timestamps other adder
    run_adder 200000
    assert_equal "$(plan_count)" 2
}

@test "each option that changes a plan has a plan of its own, and -f still says what it matched" {
    local count=0 options
    for options in '' --times --breakpoints=all '-x filler1'; do
        # shellcheck disable=SC2086
        run_adder 100000 $options
        assert_equal "$(plan_count)" $((++count)) "plans after $options"
    done
    run_adder 100000 -x filler1 -x nothing
    assert_equal "$(plan_count)" $count
    assert_equal "$(grep -ho "'.*' matched nothing" out/cygreport.*.txt)" "'nothing' matched nothing"
}

@test "another build of cyglaunch does not use the plan" {
    keep_first_plan
    mkdir other
    objcopy -O binary -j .note.gnu.build-id "$BUILD/cyglaunch" note
    { head -c -4 note && printf else; } >other/note
    objcopy --update-section .note.gnu.build-id=other/note "$BUILD/cyglaunch" other/cyglaunch
    PATH=$PWD/other:$PATH run_adder
    assert_equal "$(plan_count)" 2
}

@test "a damaged plan is dropped" {
    keep_first_plan
    local size at
    size=$(stat -c %s "$plan")
    for at in 0 200 $((size / 4)) $((size / 2)) $((size - 20)) $((size - 4)); do
        printf '\x7f\xff\x7e\xfe' | dd of="$plan" bs=1 seek=$at conv=notrunc status=none
        assert_planned_again "bytes at $at"
    done
    for at in 0 100 $((size - 1)) $((size + 1)); do
        truncate -s $at "$plan"
        assert_planned_again "a size of $at"
    done
}

@test "the plan of another program is dropped, under whatever name" {
    keep_first_plan
    compile other startup/adder.c -DFILLER_KB=300 -DSTEP=2000
    XDG_CACHE_HOME=$PWD/elsewhere profile -q ./other
    cat elsewhere/cyglaunch/* >"$plan"
    assert_planned_again 'it was foreign'
}

@test "a plan that others could have written is not used" {
    keep_first_plan
    chmod g+w "$plan"
    assert_planned_again 'its group may write it'
    if ((EUID == 0)); then
        chown nobody "$plan"
        assert_planned_again 'another user owns it'
    fi

    touch -d 2001-01-01 "$plan"
    chmod o+wx "$PLANS"
    run_adder
    run_adder 100000 --times
    chmod 700 "$PLANS"
    mv "$PLANS" moved && ln -s "$PWD/moved" "$PLANS"
    run_adder
    rm "$PLANS" && mkdir -m 700 "$PLANS" && ln -s "$PWD/first" "$plan"
    run_adder
    assert_equal "$(date -r first +%Y) $(find moved -type f | wc -l)" '2001 1'
    rm "$plan" && mkfifo -m 600 "$plan"
    assert_planned_again 'it was a pipe'
}

@test "a run does without a cache that cannot be written, and says nothing" {
    : >file
    XDG_CACHE_HOME=$PWD/file run_adder
    XDG_CACHE_HOME=/proc/none/cache run_adder
    XDG_CACHE_HOME='' HOME='' run_adder
    mkdir -p "$XDG_CACHE_HOME" && mkdir -m 500 "$PLANS"
    run_adder
    rm -r "$PLANS"
    compile adder startup/adder.c -DFILLER_KB=9000
    LIMIT_MB=1 run --separate-stderr bounded cyglaunch --list ./adder
    assert_status 0
    assert_equal "$(plan_count)" 0
}

@test "the cache is under HOME by default, but not under that of another user, nor with --no-cache" {
    run_adder 100000 --no-cache
    [[ ! -e $PLANS ]]
    mkdir home
    XDG_CACHE_HOME=relative HOME=$PWD/home run_adder
    assert_equal "$(find home -name '*.plan' -printf %h)" home/.cache/cyglaunch
    if ((EUID == 0)); then
        mkdir -p bare used/.cache && chown -R nobody bare used
        XDG_CACHE_HOME='' HOME=$PWD/bare run_adder
        XDG_CACHE_HOME='' HOME=$PWD/used run_adder
        assert_equal "$(find bare used -user root)" ''
    fi
}

@test "the plans that were used longest ago make room, and other files stay" {
    mkdir -p "$XDG_CACHE_HOME" && mkdir -m 700 "$PLANS"
    local age names=()
    for age in 1 2 3; do
        names[age]=$(printf '%032d.plan' $age)
        truncate -s 400M "$PLANS/${names[age]}"
        touch -d "$age days ago" "$PLANS/${names[age]}"
    done
    touch -d 2001-01-01 "$PLANS/notes"
    run_adder
    [[ -e $PLANS/${names[1]} && -e $PLANS/${names[2]} && ! -e $PLANS/${names[3]} && -e $PLANS/notes ]]
}

@test "launchers that start together leave one whole plan" {
    local jobs=() i
    for i in 1 2 3 4; do
        exec_bounded cyglaunch -q -o "out$i" ./adder >"sum$i" &
        jobs+=($!)
    done
    for i in "${jobs[@]}"; do assert_job_status "$i" 0; done
    assert_equal "$(cat sum? | uniq)" 100000
    keep_first_plan
    run_adder
    [[ $plan -ef first ]]
}
