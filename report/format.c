#include "report/format.h"

const struct format formats[] = {
    {"text", format_text, FORMAT_READABLE, "The flat profile and the call graph (default)."},
    {"flat", format_flat, FORMAT_READABLE, "Time and calls for each function."},
    {"graph", format_graph, FORMAT_READABLE, "The callers and callees of each function."},
    {"tree", format_tree, FORMAT_READABLE, "Call paths, top-down or bottom-up."},
    {"trace", format_trace, FORMAT_READABLE, "The calls in order, with repeats folded."},
    {"threads", format_threads, FORMAT_READABLE, "Processes, threads, and where they waited."},
    {"histogram", format_histogram, FORMAT_READABLE, "Samples in equal bins of addresses."},
    {"heap", format_heap, FORMAT_READABLE, "Allocation sites, ranked (needs --heap)."},
    {"html", format_html, FORMAT_DATA, "One page with a flame graph, which works offline."},
    {"json", format_json, FORMAT_DATA, "The profile, for scripts."},
    {"cyglog", format_cyglog, FORMAT_DATA, "Every entry and exit, as CygProfiler logs them."},
    {"cygprof", format_cygprof, FORMAT_BINARY, "Every entry and exit, as raw addresses."},
    {"folded", format_folded, FORMAT_DATA, "Stacks, for flamegraph.pl and speedscope."},
    {"callgrind", format_callgrind, FORMAT_DATA, "For KCachegrind and callgrind_annotate."},
    {"pprof", format_pprof, FORMAT_BINARY, "For pprof and continuous-profiling stores."},
    {"chrome", format_chrome, FORMAT_DATA, "A timeline for Perfetto (needs --times)."},
    {"gmon", format_gmon, FORMAT_BINARY, "A gmon.out for gprof."},
    {"order", format_order, FORMAT_DATA, "A function order for the linker."},
    {0},
};
