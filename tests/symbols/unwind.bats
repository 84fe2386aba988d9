# Stacks through generated code.
load ../helpers

@test "a hot C function has its Python callers, through trampolines with no frame pointer" {
    local python=$BUILD/python-3.12/bin/python
    [[ -x $python ]] || LIMIT_SECONDS=200 bounded micromamba create -q -y -p "$BUILD/python-3.12" \
        -c conda-forge python=3.12 >/dev/null || skip 'micromamba could not install Python 3.12'
    profile -S "$python" -B -X perf "$PROGRAMS/sampling/digest.py"
    rm "/tmp/perf-$(json '.threads[0].pid').map"
    assert_json '.truncated_samples < 0.05 * .samples'
    run -0 bounded cygreport --reverse --focus deflate out
    assert_equal "$(grep -oE 'py::(squeeze|archive):' <<<"$output" | head -n 2 | xargs)" \
        'py::squeeze: py::archive:'
}
