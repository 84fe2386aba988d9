# Programs with privileges that an attached process starts. hazards_users.bats has launched ones.
load ../../helpers
load ../../attach

@test "a setuid program that is not readable keeps its privileges after an attach" {
    ((EUID == 0)) || skip 'only root can give a file away'
    compile plain hazards/privileged.c
    install -o 65533 -m 4111 plain setuid
    [[ $("${USER_PREFIX[@]}" ./setuid) == *65533* ]] || skip 'setuid has no effect here'
    compile spawner attach/spawner.c
    MARK=kept start ./spawner ./setuid
    attach_until_called leaf
    echo ./setuid "$PWD/setuid" ./plain >&7
    exec 7>&-
    assert_job_status "$TARGET_JOB" 0
    assert_job_status "$LAUNCHER_JOB" 0
    local nobody
    nobody=$(id -u nobody)
    assert_equal "$(tail -n +2 target.out)" "$(
        printf '%s: user 65533, kept\n' forked spawned forked spawned
        printf '%s: user %s, kept\n' forked "$nobody" spawned "$nobody" itself 65533
    )"
    load_profile
    assert_json 'any(.incomplete_because[]; contains("needs its privileges"))'
    assert_json '[named("leaf") | select(.module | endswith("plain")) | .calls] == [2]'
}
