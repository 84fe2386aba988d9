# What root never meets. Run as root, these tests become an ordinary user.
load ../helpers
load ../hazards

setup() {
    open_folder=$(mktemp -d)
    chmod 777 "$open_folder"
    cd "$open_folder" || return
    as_user=()
    ((EUID != 0)) || as_user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
    cp "$BUILD/cyglaunch" .
}

teardown() {
    rm -rf "$open_folder"
}

# Makes ./setuid, which runs as a second ordinary user.
build_setuid() {
    ((EUID == 0)) || skip 'only root can give a file away'
    build_hazard O2 privileged
    install -o 65533 -m 4755 privileged setuid
    [[ $("${as_user[@]}" ./setuid) == *65533* ]] || skip 'setuid has no effect here'
}

@test "a program that makes itself undumpable" {
    build_hazard O2 undumpable -Llib
    run --separate-stderr -0 bounded "${as_user[@]}" ./cyglaunch -q -o out ./undumpable
    load_profile
    # On arm64 the child has no ring, since its ring directory cannot be written.
    [[ $MACHINE == x86_64 ]] || stderr=$(sed 's/leaf 3000000$/leaf 2000000/; s/leaf 3$/leaf 2/' <<<"$stderr")
    assert_as_stated
    assert_json '.counts_complete == false and (.incomplete_because[0] | test("undumpable"))'
}

@test "a library that has no file to read is counted all the same" {
    compile plugin.so hazards/library.c -shared -fPIC
    compile from_memory report/from_memory.c
    run -0 bounded "${as_user[@]}" ./cyglaunch -q -o out ./from_memory plugin.so
    load_profile
    assert_json '.counts_complete and any(.functions[]; .module == "/memfd:plugin" and .calls > 0)'
}

@test "a setuid program is refused" {
    build_setuid
    assert_refused 126 setuid "${as_user[@]}" ./cyglaunch -o out ./setuid
}

@test "a setuid child keeps its privileges, arguments and environment" {
    build_setuid
    MARK=kept run --separate-stderr -0 bounded "${as_user[@]}" ./cyglaunch -o out ./privileged ./setuid
    assert_equal "$output" $'renamed: user 65533, kept\n./privileged: user 65534, kept'
    load_profile
    assert_json '.counts_complete == false'
    assert_as_stated
}

@test "a setuid child that is 32-bit or not readable keeps its privileges too" {
    build_setuid
    local flags mode
    for flags in -O2 -static -m32 '-m32 -static'; do
        [[ $MACHINE == x86_64 || $flags != -m32* ]] || continue
        # shellcheck disable=SC2086
        compile child hazards/privileged.c $flags
        for mode in 4755 4111 0111; do
            install -o 65533 -m $mode child setuid
            MARK=kept run --separate-stderr -0 bounded "${as_user[@]}" ./privileged ./setuid
            local untraced=$output
            MARK=kept run --separate-stderr -0 bounded "${as_user[@]}" ./cyglaunch -q -o out ./privileged ./setuid
            assert_equal "$output" "$untraced" "$flags, mode $mode"
        done
    done
}

@test "a setuid child keeps its privileges under --no-children" {
    build_setuid
    MARK=kept run --separate-stderr -0 bounded "${as_user[@]}" ./cyglaunch -q -o out --no-children \
        sh -c './setuid; true'
    assert_equal "$output" './setuid: user 65533, kept'
}
