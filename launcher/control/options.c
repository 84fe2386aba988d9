#include "launcher/control/options.h"

#include <limits.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/command_line.h"
#include "base/memory.h"
#include "launcher/control/features.h"
#include "symbols/prototype.h"

/* A prime, so that samples do not fall into step with periodic work. */
#define DEFAULT_SAMPLE_HZ 997
/* A sample stops its thread for some 20 microseconds; faster than this, it would hardly run. */
#define MAX_SAMPLE_HZ 10000
#define MAX_READERS 1024

enum {
    OPTION_WALL = LONG_OPTION_KEY,
    OPTION_HEAP,
    OPTION_ALLOCATOR,
    OPTION_SLOW,
    OPTION_KEEP_LAST,
    OPTION_BREAKPOINTS,
    OPTION_LIST,
    OPTION_PAUSED,
    OPTION_NO_CHILDREN,
    OPTION_WAIT_ALL,
    OPTION_TREE,
    OPTION_NO_CYGLOG,
    OPTION_PROGRAM,
    OPTION_NO_CACHE,
    OPTION_READERS,
};

static const struct command_option option_table[] = {
    {'c', "counts", NULL, "count calls and arcs, but keep no order; the cheapest"},
    {'t', "times", NULL, "also timestamp each entry and exit"},
    {OPTION_SLOW, "slow", "GLOB=TIME",
     "time these functions, and keep the order of calls only inside those of their calls that take "
     "at least TIME; repeatable"},
    {OPTION_KEEP_LAST, "keep-last", "TIME",
     "keep the order of calls only for each thread's last TIME"},
    {'S', "sample-only", NULL, "plant no function probes"},
    {'F', "frequency", "HZ",
     "samples a second per running thread; 997 by default, and 0 turns sampling off"},
    {OPTION_WALL, "wall", NULL, "sample blocked threads too"},
    {OPTION_HEAP, "heap", NULL, "also record allocation sites"},
    {OPTION_ALLOCATOR, "allocator", "SPEC",
     "with --heap: NAME:size=N returns a block whose size is its Nth argument, and NAME:free=N "
     "frees that argument; repeatable"},
    {'a', "args", "SPEC",
     "also record the arguments and results of these functions: a glob, or a C prototype such as "
     "'int open(const char *path, int flags)'; repeatable"},
    {'f', "function", "GLOB", "probe only these functions; repeatable"},
    {'x', "exclude", "GLOB", "never probe these functions; repeatable"},
    {'l', "library", "GLOB", "also probe these system libraries; repeatable"},
    {OPTION_PROGRAM, "program", "GLOB",
     "probe only these programs, and sample the others; repeatable"},
    {OPTION_BREAKPOINTS, "breakpoints", "[=all]",
     "plant breakpoints where no jump fits, or at all sites; far slower"},
    {OPTION_LIST, "list", NULL, "do not run: list how each function would be probed"},
    {'p', "pid", "PID,...", "attach to running processes; Ctrl-C detaches"},
    {OPTION_TREE, "tree", NULL, "with -p, attach to their present descendants too"},
    {'d', "duration", "TIME", "stop and detach after TIME: 2, 1.5s, 200ms, 3m, 1h"},
    {OPTION_PAUSED, "paused", NULL, "start with recording off; SIGUSR1 switches it"},
    {OPTION_NO_CHILDREN, "no-children", NULL, "do not follow child processes"},
    {OPTION_WAIT_ALL, "wait-all", NULL, "wait for children that outlive the program"},
    {OPTION_NO_CACHE, "no-cache", NULL, "neither use nor keep plans in ~/.cache/cyglaunch"},
    {OPTION_READERS, "readers", "N",
     "read the events on N threads; by default, on as many as are needed"},
    {'o', "output", "DIR", "write the files here, not in the current folder"},
    {OPTION_NO_CYGLOG, "no-cyglog", NULL, "write no text trace"},
    {'q', "quiet", NULL, "print errors only"},
    {'h', "help", NULL, "print this help"},
    {'V', "version", NULL, "print the version"},
};

static const struct command_line command = {
    .program = "cyglaunch",
    .introduction = "Usage: cyglaunch [OPTION]... [--] PROGRAM [ARG]...\n"
                    "       cyglaunch [OPTION]... -p PID[,PID]...\n"
                    "Record a program's exact calls, and sample where its time goes.\n",
    .epilogue = "Writes cygdata.PID (the recording, for cygreport), cygreport.PID.txt (the flat\n"
                "profile and call graph) and cyglog.PID (the call trace).\n"
                "Exits with the program's status, 128+N for signal N, 127 if the program is not\n"
                "found, 126 if it cannot run, and 125 if cyglaunch itself fails.\n"
                "See cyglaunch(1).\n",
    .options = option_table,
    .option_count = COUNT_OF(option_table),
    .operand_ends_options = true,
};

static struct error *add_glob(glob_list *globs, const char *pattern)
{
    if (!*pattern)
        return error_new("the pattern is empty");
    array_push(globs, glob_of(pattern));
    return NULL;
}

static struct error *add_value_spec(struct options *options, const char *text)
{
    struct prototype prototype;
    options->prototypes = options->prototypes ?: pool_new();
    TRY(prototype_parse(text, options->prototypes, &prototype));
    array_push(&options->scope.values,
               (struct value_spec){glob_of(prototype.glob), prototype.type});
    return NULL;
}

/* Blanks separate too, as in the output of pidof and pgrep. */
static struct error *add_pids(number_list *pids, const char *list)
{
    AUTO_FREE char *copy = memory_string(list);
    for (char *rest = copy, *word; (word = strsep(&rest, ", \n"));) {
        uint64_t number;
        TRY(command_line_number(word, 1, INT_MAX, &number));
        array_push(pids, (pid_t)number);
        if (rest)
            rest += strspn(rest, " ");
    }
    return NULL;
}

/* A name may hold an equals sign too, as operator== does. */
static struct error *add_slow(glob_list *globs, const char *value)
{
    const char *sign = strrchr(value, '=');
    if (!sign || sign == value)
        return error_new("'%s' is not a pattern and a time, such as 'handle_request=5ms'", value);
    uint64_t ns;
    TRY(command_line_time(sign + 1, true, &ns));
    array_push(globs, glob_of(memory_format("%.*s", (int)(sign - value), value)));
    array_last(globs)->slow_ns = ns;
    return NULL;
}

static struct error *set_option(void *context, int key, const char *value)
{
    struct options *options = context;
    uint64_t number;
    switch (key) {
    case 'F':
        TRY(command_line_number(value, 0, MAX_SAMPLE_HZ, &number));
        options->sample_hz = (uint32_t)number;
        break;
    case OPTION_READERS:
        TRY(command_line_number(value, 1, MAX_READERS, &number));
        options->reader_count = (unsigned)number;
        break;
    case 'p':
        options->scope.outlives_launcher = true;
        return add_pids(&options->pids, value);
    case 'd':
        return command_line_time(value, false, &options->duration_ns);
    case 'a':
        return add_value_spec(options, value);
    case OPTION_SLOW:
        return add_slow(&options->scope.slow, value);
    case OPTION_ALLOCATOR:
        array_push(&options->allocators, value);
        return features_check_options(options);
    case OPTION_KEEP_LAST:
        return command_line_time(value, false, &options->keep_last_ns);
    case 'f':
        return add_glob(&options->scope.functions, value);
    case 'x':
        return add_glob(&options->scope.excluded, value);
    case 'l':
        return add_glob(&options->scope.libraries, value);
    case OPTION_PROGRAM:
        return add_glob(&options->scope.programs, value);
    case OPTION_NO_CACHE:
        options->scope.keeps_plans = false;
        break;
    case 'o':
        if (!*value)
            return error_new("the folder's name is empty");
        options->output = value;
        break;
    case OPTION_BREAKPOINTS:
        if (value && strcasecmp(value, "all") != 0)
            return error_new("'%s' is not known; use --breakpoints or --breakpoints=all", value);
        options->scope.breakpoints = value ? BREAKPOINTS_ALL : BREAKPOINTS_WHERE_NEEDED;
        break;
    default:
        options->scope.counts_only |= key == 'c';
        options->scope.timed |= key == 't';
        options->scope.sample_only |= key == 'S';
        options->heap |= key == OPTION_HEAP;
        options->scope.needs_watches = options->heap;
        options->wall |= key == OPTION_WALL;
        options->list |= key == OPTION_LIST;
        options->paused |= key == OPTION_PAUSED;
        options->no_children |= key == OPTION_NO_CHILDREN;
        options->wait_all |= key == OPTION_WAIT_ALL;
        options->tree |= key == OPTION_TREE;
        options->no_cyglog |= key == OPTION_NO_CYGLOG;
        options->quiet |= key == 'q';
        options->help |= key == 'h';
        options->version |= key == 'V';
    }
    return NULL;
}

static struct error *check_combination(const struct options *options)
{
    const struct scope *scope = &options->scope;
    bool no_probes = !scope_plants(scope);
    const struct {
        bool applies;
        const char *message;
    } mistakes[] = {
        {!options->pids.count && !options->argv,
         "give a program to run, or -p PID; see cyglaunch --help"},
        {options->pids.count && options->argv, "give a program to run or -p PID, not both"},
        {options->list && options->pids.count,
         "--list needs a program's file, not -p; try /proc/PID/exe"},
        {options->list && scope->sample_only, "--list shows probes, but --sample-only plants none"},
        {scope->sample_only && scope->counts_only,
         "--counts needs probes, but --sample-only plants none"},
        {scope->counts_only && scope->timed,
         "--times needs the order of calls, but --counts keeps none"},
        {scope->counts_only && options->heap,
         "--heap needs the order of calls for its stacks, but --counts keeps none"},
        {options->allocators.count && !options->heap, "--allocator needs --heap"},
        {scope->sample_only && scope->timed, "--times needs probes, but --sample-only plants none"},
        {scope->sample_only &&
             (scope->functions.count || scope->excluded.count || scope->libraries.count),
         "-f, -x and -l choose probes, but --sample-only plants none; try cygreport --focus"},
        {no_probes && scope->programs.count,
         "--program chooses what to probe, but --sample-only plants no probes"},
        {options->list && scope->programs.count,
         "--list shows one program, so it takes no --program"},
        {no_probes && scope->breakpoints != BREAKPOINTS_NEVER,
         "--breakpoints are probes, but --sample-only plants none"},
        {scope->sample_only && scope->values.count,
         "--args needs probes, but --sample-only plants none"},
        {scope->counts_only && scope->values.count,
         "--args needs each call, but --counts keeps only sums"},
        {no_probes && !options->sample_hz, "--sample-only with -F 0 would record nothing"},
        {options->wall && !options->sample_hz, "--wall needs samples, but -F 0 turns them off"},
        {options->tree && !options->pids.count,
         "--tree needs -p; a launched program's children are followed anyway"},
        {options->tree && options->no_children,
         "--tree records children, but --no-children does not follow them"},
        {scope->slow.count && scope->timed,
         "--slow times some functions and --times all of them; choose one"},
        {(scope->slow.count || options->keep_last_ns) && (scope->sample_only || scope->counts_only),
         "--slow and --keep-last keep the order of some calls, but --sample-only and --counts "
         "record none"},
        {options->no_children && options->wait_all,
         "--wait-all waits for children, but --no-children does not follow them"},
    };
    for (size_t i = 0; i < COUNT_OF(mistakes); i++)
        if (mistakes[i].applies)
            return error_new("%s", mistakes[i].message);
    return NULL;
}

struct error *options_parse(int argc, char **argv, struct options *out)
{
    *out =
        (struct options){.sample_hz = DEFAULT_SAMPLE_HZ, .output = ".", .scope.keeps_plans = true};
    char **operands;
    struct error *error = command_line_parse(&command, argc, argv, set_option, out, &operands);
    if (!error && !out->help && !out->version) {
        out->argv = operands[0] ? operands : NULL;
        error = check_combination(out);
    }
    if (error)
        options_free(out);
    return error;
}

void options_print_help(FILE *out)
{
    command_line_print_help(&command, out);
}

void options_free(struct options *options)
{
    array_free(&options->pids);
    array_free(&options->allocators);
    array_free(&options->scope.functions);
    array_free(&options->scope.excluded);
    array_free(&options->scope.libraries);
    array_each(glob, &options->scope.slow)
        free((char *)glob->pattern);
    array_free(&options->scope.slow);
    array_free(&options->scope.values);
    pool_free(TAKE(options->prototypes));
    array_free(&options->scope.programs);
}
