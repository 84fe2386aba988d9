# Threads that must wait for the launcher stand still, and use no core.
load ../../helpers
load ../../hazards

# The library's debug file comes from a FIFO, so planning lasts until the program ends the wait.
@test "a thread with a full ring is stopped while a library is planned" {
    build_hazard O2 kept_waiting
    compile library.so hazards/library.c -shared -fPIC -g0 -Wl,--build-id=0x0123456789abcdef
    mkdir -p server/buildid/0123456789abcdef
    mkfifo server/buildid/0123456789abcdef/debuginfo
    export DEBUGINFOD_URLS=file://$PWD/server DEBUGINFOD_CACHE_PATH=$PWD/cache
    LIMIT_SECONDS=20 profile -q -F 0 ./kept_waiting ./library.so server/buildid/*/debuginfo
    assert_status 0
    assert_as_stated
}
