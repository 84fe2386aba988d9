#include "report/format.h"

const struct format formats[] = {
    {"text", format_text, FORMAT_READABLE, "The flat profile and the call graph (default)."},
    {"flat", format_flat, FORMAT_READABLE, "Time and calls for each function."},
    {"graph", format_graph, FORMAT_READABLE, "The callers and callees of each function."},
    {"tree", format_tree, FORMAT_READABLE, "Call paths, top-down or bottom-up."},
    {"trace", format_trace, FORMAT_READABLE, "The calls in order, with repeats folded."},
    {"threads", format_threads, FORMAT_READABLE, "Processes, threads, and where they waited."},
    {"json", format_json, FORMAT_DATA, "The profile, for scripts."},
    {"cyglog", format_cyglog, FORMAT_DATA, "Every entry and exit, as CygProfiler logs them."},
    {0},
};
