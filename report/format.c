#include "report/format.h"

const struct format formats[] = {
    {"text", format_text, FORMAT_READABLE, ARGUMENTS_ALWAYS, "The flat profile and the call graph (default)."},
    {"flat", format_flat, FORMAT_READABLE, ARGUMENTS_ALWAYS, "Time and calls for each function."},
    {"graph", format_graph, FORMAT_READABLE, ARGUMENTS_ALWAYS, "The callers and callees of each function."},
    {"tree", format_tree, FORMAT_READABLE, ARGUMENTS_ALWAYS, "Call paths, top-down or bottom-up."},
    {"trace", format_trace, FORMAT_READABLE, ARGUMENTS_NEVER, "The calls in order, with repeats folded."},
    {"threads", format_threads, FORMAT_READABLE, ARGUMENTS_ALWAYS, "Processes, threads, and where they waited."},
    {"histogram", format_histogram, FORMAT_READABLE, ARGUMENTS_ALWAYS, "Samples in equal bins of addresses."},
    {"heap", format_heap, FORMAT_READABLE, ARGUMENTS_ALWAYS, "Allocation sites, ranked (needs --heap)."},
    {"html", format_html, FORMAT_DATA, ARGUMENTS_IF_ASKED, "One page with a flame graph, which works offline."},
    {"json", format_json, FORMAT_DATA, ARGUMENTS_ALWAYS, "The profile, for scripts."},
    {"cyglog", format_cyglog, FORMAT_DATA, ARGUMENTS_NEVER, "Every entry and exit, as CygProfiler logs them."},
    {"cygprof", format_cygprof, FORMAT_BINARY, ARGUMENTS_NEVER, "Every entry and exit, as raw addresses."},
    {"folded", format_folded, FORMAT_DATA, ARGUMENTS_NEVER, "Stacks, for flamegraph.pl and speedscope."},
    {"callgrind", format_callgrind, FORMAT_DATA, ARGUMENTS_IF_ASKED, "For KCachegrind and callgrind_annotate."},
    {"pprof", format_pprof, FORMAT_BINARY, ARGUMENTS_IF_ASKED, "For pprof and continuous-profiling stores."},
    {"chrome", format_chrome, FORMAT_DATA, ARGUMENTS_IF_ASKED, "A timeline for Perfetto (needs --times)."},
    {"gmon", format_gmon, FORMAT_BINARY, ARGUMENTS_NEVER, "A gmon.out for gprof."},
    {"order", format_order, FORMAT_DATA, ARGUMENTS_NEVER, "A function order for the linker."},
    {0},
};
