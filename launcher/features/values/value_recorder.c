#include "launcher/features/values/value_recorder.h"

#include "launcher/features/values/layout.h"
#include "launcher/features/values/named_functions.h"
#include "launcher/features/values/vouching.h"

/* A function whose watches are being planned. Its signature is written afterwards, since a
 * function's record says how it is probed. */
struct planned_function {
    struct signature signature; /* With the function's index in its image. */
    const char *name;
};

struct value_recorder {
    struct modules *modules;
    uint32_t request_id;
    uint32_t fetch_count;     /* Those of the module that is being planned too. */
    uint32_t fetches_written; /* Without them. */
    struct obstack *pool;     /* For one module. */
    ARRAY(struct planned_function) planned;
};

/* The functions of a module that get no values for one reason, which a note sums up. */
struct shortfall {
    size_t count;
    const char *first;
};

static void add_shortfall(struct shortfall *shortfall, const char *name)
{
    shortfall->first = shortfall->count++ ? shortfall->first : name;
}

static void note_shortfall(const struct value_recorder *recorder, const struct module *module,
                           struct shortfall shortfall, const char *why)
{
    if (!shortfall.count)
        return;
    AUTO_FREE char *name = symbol_original_name(shortfall.first);
    AUTO_FREE char *others =
        shortfall.count > 1 ? memory_format(" and %zu more", shortfall.count - 1) : NULL;
    AUTO_FREE char *note = memory_format("No values are recorded for %s%s in %s: %s.", name,
                                         others ?: "", module->path, why);
    recording_add_note(recorder->modules->writer, note);
}

static void note_untyped(const struct value_recorder *recorder, const struct module *module,
                         struct shortfall untyped, const char *problem)
{
    AUTO_FREE char *why = memory_format(
        "%s. Build with -g, install the debug symbols, or give a prototype, as in "
        "-a 'int %s(const char *name, int flags)'",
        problem ?: "there is no debug information with its types", untyped.first ?: "");
    note_shortfall(recorder, module, untyped, why);
}

/* False if the run has too many fetches. */
static bool watch_function(struct value_recorder *recorder, const struct named_function *named,
                           link_addr address, const struct placed_function *function,
                           watch_array *watches)
{
    CLEANUP(value_layout_free)
    struct value_layout layout = value_layout_make(function, recorder->pool);
    if (recorder->fetch_count + layout.fetches.count > VALUE_MAX_NUMBER)
        return false;
    /* Even with nothing to fetch, its calls are counted. */
    array_push(watches,
               (struct watch){address, WATCH_VALUES, WATCH_FETCHES, .captures = CAPTURE_CALLS});
    array_each(laid_out, &layout.fetches) {
        laid_out->fetch.request_id = recorder->request_id;
        array_push(watches, (struct watch){
                                address, WATCH_VALUES, WATCH_FETCHES,
                                CAPTURE_CALLS | (laid_out->at_return ? CAPTURE_RESULT : 0),
                                .fetch = laid_out->fetch,
                                .value_id = value_id(laid_out->form, recorder->fetch_count++, 0)});
    }
    struct signature signature = value_layout_signature(&layout, recorder->pool);
    signature.function = named->index;
    array_push(&recorder->planned, (struct planned_function){signature, named->name});
    return true;
}

static void watch_functions(struct value_recorder *recorder, const struct module *module,
                            const named_functions *named, watch_array *watches)
{
    struct shortfall untyped = {0}, too_many = {0};
    struct parameters *debug_information = NULL;
    array_each(function, named) {
        size_t count;
        struct image_function code = image_functions(module->image, &count)[function->index];
        struct placed_function placed;
        if (function->spec->type) {
            placed = parameters_from_prototype(function->spec->type, code.symbol, recorder->pool);
        } else {
            if (!debug_information) {
                image_fetch_debug_file(module->image);
                debug_information = parameters_open(module->image, recorder->pool);
            }
            if (!parameters_find(debug_information, function->index, &placed)) {
                add_shortfall(&untyped, function->name);
                continue;
            }
        }
        if (!watch_function(recorder, function, code.address, &placed, watches))
            add_shortfall(&too_many, function->name);
    }
    note_untyped(recorder, module, untyped,
                 debug_information ? parameters_problem(debug_information) : NULL);
    note_shortfall(recorder, module, too_many, "-a names too many functions");
    parameters_close(debug_information);
}

static void add_watches(void *state, const struct module *module, watch_array *watches)
{
    struct value_recorder *recorder = state;
    recorder->planned.count = 0;
    recorder->fetch_count = recorder->fetches_written;
    vouching_watch_changes(module, watches);
    AUTO_ARRAY named_functions named = named_functions_find(recorder->modules->scope, module);
    if (named.count && image_is_go(module->image))
        note_shortfall(recorder, module, (struct shortfall){named.count, named.items->name},
                       "Go moves its stacks, so only calls are counted");
    else
        watch_functions(recorder, module, &named, watches);
}

static void write_signatures(void *state, const struct module *planned)
{
    struct value_recorder *recorder = state;
    struct module *module = modules_find(recorder->modules, &planned->key);
    struct shortfall unprobed = {0};
    array_each(function, &recorder->planned) {
        uint32_t index = function->signature.function;
        enum coverage coverage = module_coverage(module, index);
        if (coverage == COVERAGE_SKIPPED || coverage == COVERAGE_OUT_OF_SCOPE)
            add_shortfall(&unprobed, function->name);
        function->signature.function = module_function_record(recorder->modules, module, index);
        recording_add_signature(recorder->modules->writer, &function->signature);
    }
    note_shortfall(recorder, module, unprobed, "its entry has no probe; cyglaunch --list says why");
    recorder->fetches_written = recorder->fetch_count;
    pool_free(recorder->pool);
    recorder->pool = pool_new();
}

static void answer(void *state, struct thread_events *events, uint32_t id)
{
    const struct value_recorder *recorder = state;
    if (id == recorder->request_id)
        vouching_answer(events);
}

/* While there were no probes, mappings changed uncounted. */
static void start_afresh(void *state, struct thread_events *events)
{
    (void)state;
    if (events->ring)
        ring_forget_ranges(events->ring);
}

static void finish(void *state)
{
    struct value_recorder *recorder = state;
    array_each(spec, &recorder->modules->scope->values)
        if (!spec->glob.matched) {
            AUTO_FREE char *note = memory_format(
                "-a '%s' matched nothing. A function that is inlined everywhere has no calls.",
                spec->glob.pattern);
            recording_add_note(recorder->modules->writer, note);
        }
    array_free(&recorder->planned);
    pool_free(recorder->pool);
    free(recorder);
}

struct feature value_recorder_create(struct modules *modules)
{
    static const struct feature_calls CALLS = {
        .add_watches = add_watches,
        .module_planned = write_signatures,
        .thread_connected = start_afresh,
        .request = answer,
        .finish = finish,
    };
    struct value_recorder *recorder = NEW(struct value_recorder);
    *recorder =
        (struct value_recorder){modules, watches_reserve_ids(modules, 1), .pool = pool_new()};
    return (struct feature){&CALLS, recorder};
}
