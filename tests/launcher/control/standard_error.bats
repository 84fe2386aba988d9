# The standard error that the launcher shares with the program.
load ../../helpers

# into_pipe ARG...: runs cyglaunch as the only writer of a pipe, whose reader leaves ./text, and
# ./seen when it has come to the end.
into_pipe() {
    mkfifo pipe
    (cat pipe >text && touch seen) 3>&- &
    bounded sh -c 'exec cyglaunch -o out "$@" 2>pipe' - "$@"
    wait $!
}

CLOSE_AND_WAIT='echo ready >&2; exec 2>&-; until [ -e seen ]; do sleep 0.05; done'

@test "a reader sees the end of standard error when the program closes it" {
    into_pipe sh -c "$CLOSE_AND_WAIT"
    assert_equal "$(cat text)" ready
}

@test "it sees the end after --duration too" {
    into_pipe -d 10ms sh -c "$CLOSE_AND_WAIT"
    assert_contains "$(cat text)" 'Profile of'
}

@test "a program that closes it just before its end has its summary" {
    into_pipe sh -c 'exec 2>&-'
    assert_contains "$(cat text)" 'Exit status 0'
}

@test "the summary still goes to a pipe that has other writers" {
    bounded cyglaunch -o out sh -c 'exec >&- 2>&-; sleep 1.3' 2>&1 | cat >text
    assert_contains "$(cat text)" 'Exit status 0'
}
