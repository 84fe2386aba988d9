#include "report/options.h"

#include <ctype.h>
#include <errno.h>
#include <math.h>

#include "base/command_line.h"
#include "base/memory.h"

#define MAX_BIN (UINT64_C(1) << 40)

enum {
    OPTION_FORMAT = LONG_OPTION_KEY,
    OPTION_TUI,
    OPTION_SORT,
    OPTION_TOP,
    OPTION_FOCUS,
    OPTION_PID,
    OPTION_THREAD,
    OPTION_FROM,
    OPTION_TO,
    OPTION_INSIDE,
    OPTION_REVERSE,
    OPTION_WEIGHT,
    OPTION_DEPTH,
    OPTION_LONGER_THAN,
    OPTION_LAST,
    OPTION_MODULE,
    OPTION_RANGE,
    OPTION_BIN,
    OPTION_ORDER,
    OPTION_LINKER,
    OPTION_DIFF,
    OPTION_FAIL_ABOVE,
    OPTION_FAIL_ON,
    OPTION_INLINE,
    OPTION_NO_INLINE,
    OPTION_SYMBOLS,
    OPTION_ANNOTATE,
    OPTION_COMMAND_LINES,
    OPTION_NO_SOURCE,
    OPTION_FULL_NAMES,
    OPTION_NO_PAGER,
};

static const struct command_option option_table[] = {
    {OPTION_FORMAT, "format", "NAME", "Write one of the formats below."},
    {OPTION_TUI, "tui", NULL,
     "Browse in the terminal, and follow a recording that is still being written."},
    {'o', "output", "FILE", "Write to FILE instead of standard output."},
    {OPTION_SORT, "sort", "KEY",
     "Order functions by self, total, calls, name or max; heap sites by live, bytes, count, "
     "peak, lost or short-lived."},
    {OPTION_TOP, "top", "N", "Show only the first N rows."},
    {OPTION_FOCUS, "focus", "GLOB",
     "Show only the functions that match; in a tree or a trace, also what they call. "
     "Repeatable."},
    {OPTION_PID, "pid", "PID", "Count only this process."},
    {OPTION_THREAD, "thread", "TID", "Count only this thread."},
    {OPTION_FROM, "from", "TIME",
     "Count only what happened from TIME into the run: 2, 1.5s, 200ms, 3m."},
    {OPTION_TO, "to", "TIME", "Count only what happened before TIME."},
    {OPTION_INSIDE, "inside", "GLOB",
     "Count only what happened under the functions that match. Repeatable."},
    {OPTION_REVERSE, "reverse", NULL,
     "Turn the tree bottom-up: each function, then its callers. With --focus, the callers of "
     "those."},
    {OPTION_WEIGHT, "weight", "NAME",
     "Weigh call paths by time, samples or calls; with a heap, by bytes, live, lost, peak or "
     "allocations."},
    {OPTION_DEPTH, "depth", "N", "Show at most N levels of a tree, a trace or a stack."},
    {OPTION_LONGER_THAN, "longer-than", "TIME",
     "In a list of calls, show only those that took at least TIME, such as 5ms."},
    {OPTION_LAST, "last", "N", "In a list of calls, show only each thread's last N."},
    {OPTION_MODULE, "module", "GLOB",
     "Make the histogram, gmon or order of this file, such as libz.so* or [jit]."},
    {OPTION_RANGE, "range", "START-END",
     "Limit a histogram to these addresses, in hex. START+SIZE works too."},
    {OPTION_BIN, "bin", "BYTES", "Give each bin of a histogram this size."},
    {OPTION_ORDER, "order", "METHOD",
     "Order functions by first-call, for start-up (default), or by c3, for hot code."},
    {OPTION_LINKER, "linker", "NAME", "Write the order for lld (default) or gold."},
    {OPTION_DIFF, "diff", "BASE",
     "Show which functions changed in time, calls or heap since the recording BASE. Repeat it to "
     "merge "
     "several."},
    {OPTION_FAIL_ABOVE, "fail-above", "PERCENT",
     "With --diff, exit with status 1 if the calls of any function, or all together, grew by "
     "more."},
    {OPTION_FAIL_ON, "fail-on", "LIST",
     "What --fail-above looks at: calls (default), time, allocations or bytes, with commas "
     "between."},
    {OPTION_INLINE, "inline", NULL,
     "Show inlined functions as frames, as tree, html and --tui do."},
    {OPTION_NO_INLINE, "no-inline", NULL, "Count inlined functions as part of their callers."},
    {OPTION_SYMBOLS, "symbols", "PATH",
     "Take missing names and lines from this file or folder, matched by build id. Repeatable."},
    {OPTION_ANNOTATE, "annotate", "FUNCTION",
     "Show the samples of FUNCTION by source line and by instruction."},
    {OPTION_COMMAND_LINES, "command-lines", NULL,
     "Put programs' arguments into html, pprof, callgrind and chrome."},
    {OPTION_NO_SOURCE, "no-source", NULL, "Put no lines of source code into html."},
    {OPTION_FULL_NAMES, "full-names", NULL, "Shorten no names."},
    {OPTION_NO_PAGER, "no-pager", NULL, "Do not start a pager on a terminal."},
    {'h', "help", NULL, "Print this help."},
    {'V', "version", NULL, "Print the version."},
};

static const struct command_line command = {
    .program = "cygreport",
    .introduction = "Usage: cygreport [OPTION]... [RECORDING]...\n"
                    "Report on recordings that cyglaunch made. Several are merged, and a folder\n"
                    "stands for those in it. With none, take your newest cygdata.PID in the\n"
                    "current folder.\n",
    .options = option_table,
    .option_count = COUNT_OF(option_table),
};

void report_options_print_help(FILE *out)
{
    command_line_print_help(&command, out);
    (void)fputs("\nFormats:\n", out);
    for (const struct format *format = formats; format->name; format++)
        (void)fprintf(out, "  %-11s%s\n", format->name, format->description);
    (void)fputs("\nExamples:\n"
                "  cygreport --format tree                    Where does the time go?\n"
                "  cygreport --diff cygdata.100 cygdata.200   What got slower?\n"
                "  cygreport --annotate parse cygdata.200     On which line?\n"
                "\nSee also: man cygreport\n",
                out);
}

/* The word for a value, or NULL past the last. */
typedef const char *word_list(unsigned value);

static const char *format_word(unsigned value)
{
    return formats[value].name;
}

static const char *sort_word(unsigned value)
{
    static const char *const words[] = {
        [SORT_SELF] = "self",
        [SORT_TOTAL] = "total",
        [SORT_CALLS] = "calls",
        [SORT_NAME] = "name",
        [SORT_MAX] = "max",
        [SORT_LIVE] = "live",
        [SORT_BYTES] = "bytes",
        [SORT_COUNT] = "count",
        [SORT_PEAK] = "peak",
        [SORT_LOST] = "lost",
        [SORT_SHORT_LIVED] = "short-lived",
    };
    return value < COUNT_OF(words) ? words[value] : NULL;
}

static const char *weight_word(unsigned value)
{
    return value <= WEIGHT_LOST ? weight_name(value) : NULL;
}

static const char *order_word(unsigned value)
{
    static const char *const words[] = {[ORDER_FIRST_CALL] = "first-call", [ORDER_C3] = "c3", NULL};
    return words[value];
}

static const char *linker_word(unsigned value)
{
    static const char *const words[] = {[LINKER_LLD] = "lld", [LINKER_GOLD] = "gold", NULL};
    return words[value];
}

static struct error *parse_word(const char *text, word_list *word, unsigned first, unsigned *value)
{
    AUTO_FREE char *choices = NULL;
    for (*value = first; word(*value); ++*value) {
        if (!strcasecmp(text, word(*value)))
            return NULL;
        AUTO_FREE char *earlier = choices;
        choices =
            earlier ? memory_format("%s, %s", earlier, word(*value)) : memory_string(word(*value));
    }
    return error_new("'%s' is not one of %s", text, choices);
}

static struct error *parse_format(const char *text, const struct format **format)
{
    unsigned index;
    TRY(parse_word(text, format_word, 0, &index));
    *format = &formats[index];
    return NULL;
}

static struct error *parse_measures(const char *text, struct gate *gate)
{
    AUTO_FREE char *copy = memory_string(text);
    for (char *rest = copy, *word; (word = strsep(&rest, ","));) {
        unsigned measure;
        TRY(parse_word(word + strspn(word, " "), gate_measure_name, 0, &measure));
        gate->looks_at[measure] = true;
    }
    return NULL;
}

static struct error *parse_positive(const char *text, uint32_t *out)
{
    uint64_t number;
    TRY(command_line_number(text, 1, INT32_MAX, &number));
    *out = (uint32_t)number;
    return NULL;
}

static struct error *parse_percent(const char *text, double *percent)
{
    char *end;
    *percent = strtod(text, &end);
    if (end == text || (*end && strcmp(end, "%") != 0) || !isfinite(*percent) || *percent < 0)
        return error_new("'%s' is not a percentage, such as 5 or 0.5", text);
    return NULL;
}

/* Returns what follows it, or NULL if there is no number. */
static const char *parse_hex(const char *text, uint64_t *number)
{
    char *end;
    errno = 0;
    *number = strtoull(text, &end, 16);
    return isxdigit((unsigned char)*text) && !errno ? end : NULL;
}

static struct error *parse_range(const char *text, struct view *view)
{
    const char *sign = parse_hex(text, &view->range_start);
    const char *end =
        sign && *sign && strchr("-+", *sign) ? parse_hex(sign + 1, &view->range_end) : NULL;
    if (!end || *end)
        return error_new("'%s' is not a range in hex, such as 0x1000-0x1800 or 0x1000+0x800", text);
    view->range_end += *sign == '+' ? view->range_start : 0;
    return view->range_start < view->range_end
               ? NULL
               : error_new("'%s' does not end after it starts", text);
}

/* Takes the size of a bin in decimal, or in hex with 0x, as addresses are written. */
static struct error *parse_bin(const char *text, uint64_t *bin)
{
    const char *end = strncasecmp(text, "0x", 2) ? NULL : parse_hex(text, bin);
    return end && !*end && *bin && *bin <= MAX_BIN ? NULL
                                                   : command_line_number(text, 1, MAX_BIN, bin);
}

static struct error *handle_option(void *context, int key, const char *value)
{
    struct report_options *options = context;
    struct view *view = &options->view;
    switch (key) {
    case OPTION_FORMAT:
        return parse_format(value, &options->format);
    case OPTION_TUI:
        options->tui = true;
        break;
    case 'o':
        options->output = strcmp(value, "-") ? value : NULL;
        break;
    case OPTION_SORT:
        return parse_word(value, sort_word, SORT_SELF, &view->sort);
    case OPTION_TOP:
        return parse_positive(value, &view->top);
    case OPTION_FOCUS:
        array_push(&options->filter.focus, value);
        break;
    case OPTION_PID:
        return parse_positive(value, (uint32_t *)&options->filter.pid);
    case OPTION_FROM:
        return command_line_time(value, true, &options->filter.window.from_ns);
    case OPTION_TO:
        return command_line_time(value, false, &options->filter.window.to_ns);
    case OPTION_INSIDE:
        if (!*value)
            return error_new("the pattern is empty");
        array_push(&options->filter.inside, value);
        break;
    case OPTION_THREAD:
        return parse_positive(value, (uint32_t *)&options->filter.tid);
    case OPTION_REVERSE:
        view->reverse = true;
        break;
    case OPTION_WEIGHT:
        return parse_word(value, weight_word, WEIGHT_TIME, &view->weight);
    case OPTION_DEPTH:
        return parse_positive(value, &view->depth);
    case OPTION_LONGER_THAN:
        return command_line_time(value, false, &view->longer_than_ns);
    case OPTION_LAST:
        return parse_positive(value, &view->last);
    case OPTION_MODULE:
        view->module = value;
        break;
    case OPTION_RANGE:
        return parse_range(value, view);
    case OPTION_BIN:
        return parse_bin(value, &view->bin);
    case OPTION_ORDER:
        return parse_word(value, order_word, 0, &view->order);
    case OPTION_LINKER:
        return parse_word(value, linker_word, 0, &view->linker);
    case OPTION_DIFF:
        array_push(&options->diff_bases, value);
        break;
    case OPTION_FAIL_ABOVE:
        options->has_limit = true;
        return parse_percent(value, &options->gate.percent);
    case OPTION_FAIL_ON:
        options->has_measures = true;
        return parse_measures(value, &options->gate);
    case OPTION_INLINE:
    case OPTION_NO_INLINE:
        options->says_inline = key == OPTION_INLINE;
        options->says_no_inline = key == OPTION_NO_INLINE;
        break;
    case OPTION_SYMBOLS:
        return symbol_files_add(&options->symbols, value);
    case OPTION_ANNOTATE:
        options->annotate = value;
        break;
    case OPTION_COMMAND_LINES:
        options->command_lines = true;
        break;
    case OPTION_NO_SOURCE:
        view->leaves_out_source = true;
        break;
    case OPTION_FULL_NAMES:
        view->style.full_names = true;
        break;
    case OPTION_NO_PAGER:
        options->no_pager = true;
        break;
    case 'h':
        options->help = true;
        break;
    case 'V':
        options->version = true;
        break;
    }
    return NULL;
}

/* Passed over in silence, these would leave the user believing that they had narrowed the report.
 */
static struct error *check_format_options(const struct report_options *options)
{
    const struct view *view = &options->view;
    format_writer *write = options->format->write;
    if ((view->range_end || view->bin) && write != format_histogram)
        return error_new("--range and --bin need --format histogram");
    if ((view->order || view->linker) && write != format_order)
        return error_new("--order and --linker need --format order");
    if (view->module && write != format_histogram && write != format_gmon && write != format_order)
        return error_new("--module needs --format histogram, gmon or order");
    bool lists_calls = write == format_trace || write == format_calls || write == format_slow ||
                       write == format_chrome;
    if (view->longer_than_ns && !lists_calls)
        return error_new("--longer-than needs --format trace, calls, slow or chrome");
    if (view->last && !lists_calls && write != format_crash)
        return error_new("--last needs --format trace, calls, slow, chrome or crash");
    if (view->leaves_out_source && write != format_html)
        return error_new("--no-source needs --format html");
    if ((view->top || view->depth) && write == format_html)
        return error_new("--format html has every row and level, so it cannot be used with --%s",
                         view->top ? "top" : "depth");
    if (options->diff_bases.count && write == format_html && view->weight &&
        view->weight != WEIGHT_TIME && view->weight != WEIGHT_CALLS)
        return error_new("the page of a diff compares time and calls, not %s",
                         weight_name(view->weight));
    if (view->sort >= SORT_LIVE && write != format_heap)
        return error_new("--sort %s needs --format heap", sort_word(view->sort));
    if (options->says_inline && !report_options_can_inline(options) && write != format_pprof)
        return error_new("--inline needs --format text, flat, graph, tree, html, json or folded, "
                         "and no --diff or --annotate");
    if (options->filter.focus.count && (write == format_callgrind || write == format_gmon ||
                                        write == format_cygprof || write == format_cyglog))
        return error_new("--format %s holds every function, so it cannot be used with --focus",
                         options->format->name);
    return NULL;
}

/* The format is the browser's first view. */
static struct error *check_tui_options(const struct report_options *options)
{
    format_writer *write = options->format->write;
    const char *refused = options->output             ? "-o"
                          : options->diff_bases.count ? "--diff"
                          : options->annotate         ? "--annotate"
                          : options->view.top         ? "--top"
                          : options->view.depth       ? "--depth"
                                                      : NULL;
    if (refused)
        return error_new("--tui cannot be used with %s", refused);
    if (write != format_text && write != format_flat && write != format_graph &&
        write != format_tree && write != format_trace && write != format_slow)
        return error_new(
            "--tui has no view for --format %s; it has flat, graph, tree, trace and slow",
            options->format->name);
    return NULL;
}

static const char *implied_format(const struct view *view)
{
    if (view->reverse || view->weight)
        return "tree";
    if (view->last || view->longer_than_ns)
        return "trace";
    return view->sort >= SORT_LIVE ? "heap" : "text";
}

struct error *report_options_parse(int argc, char **argv, struct report_options *options)
{
    *options = (struct report_options){0};
    TRY(command_line_parse(&command, argc, argv, handle_option, options, &options->recordings));
    bool diff = options->diff_bases.count;
    if (options->has_limit && !diff)
        return error_new("--fail-above needs --diff BASE");
    if (options->has_measures && !options->has_limit)
        return error_new("--fail-on needs --fail-above PERCENT");
    options->gate.looks_at[GATE_CALLS] |= !options->has_measures;
    if (options->filter.window.to_ns &&
        options->filter.window.to_ns <= options->filter.window.from_ns)
        return error_new("--to must be later than --from");
    if (options->annotate && diff)
        return error_new("--annotate and --diff cannot be used together");
    if (diff && !options->format && options->view.sort >= SORT_LIVE)
        TRY(parse_format("heap", &options->format));
    format_writer *asked = options->format ? options->format->write : format_text;
    if (asked != format_text &&
        (options->annotate || (diff && asked != format_heap && asked != format_html)))
        return error_new("--%s has its own layout, and cannot be used with --format %s",
                         diff ? "diff" : "annotate", options->format->name);
    if (!options->format)
        TRY(parse_format(diff || options->annotate ? "text" : implied_format(&options->view),
                         &options->format));
    format_writer *write = options->format->write;
    options->filter.symbols = &options->symbols;
    options->filter.probe_lists = write == format_unused || write == format_lcov;
    options->filter.inlined_frames =
        report_options_can_inline(options) && !options->says_no_inline &&
        (options->says_inline || options->tui || write == format_tree || write == format_html);
    if (options->tui)
        TRY(check_tui_options(options));
    return check_format_options(options);
}

bool report_options_can_inline(const struct report_options *options)
{
    static format_writer *const writers[] = {format_text, format_flat, format_graph, format_tree,
                                             format_html, format_json, format_folded};
    for (size_t i = 0; i < COUNT_OF(writers); i++)
        if (writers[i] == options->format->write)
            return !options->annotate && !options->diff_bases.count;
    return options->tui;
}

bool report_options_shows_arguments(const struct report_options *options)
{
    return options->format->arguments == ARGUMENTS_ALWAYS ||
           (options->format->arguments == ARGUMENTS_IF_ASKED && options->command_lines);
}

void report_options_free(struct report_options *options)
{
    array_free(&options->diff_bases);
    array_free(&options->filter.focus);
    array_free(&options->filter.inside);
    symbol_files_free(&options->symbols);
}
