/* pprof's format, with one sample type for each thing that was measured. */
#include "base/clock.h"
#include "base/index_map.h"
#include "base/memory.h"
#include "report/formats/format.h"
#include "report/formats/pprof_file.h"

enum column {
    COLUMN_CALLS,
    COLUMN_SAMPLES,
    COLUMN_CPU,
    COLUMN_WALL,
    COLUMN_TIMED,
    COLUMN_ALLOCATIONS,
    COLUMN_BYTES,
    COLUMN_LIVE_OBJECTS,
    COLUMN_LIVE_BYTES,
    COLUMN_PEAK_BYTES,
    COLUMN_COUNT
};

/* Where Go's own profiles have the same figure, these are its names, which stores recognize. */
static const struct {
    const char *type, *unit;
} columns[COLUMN_COUNT] = {
    [COLUMN_CALLS] = {"calls", "count"},
    [COLUMN_SAMPLES] = {"samples", "count"},
    [COLUMN_CPU] = {"cpu", "nanoseconds"},
    [COLUMN_WALL] = {"wall", "nanoseconds"},
    [COLUMN_TIMED] = {"time", "nanoseconds"},
    [COLUMN_ALLOCATIONS] = {"alloc_objects", "count"},
    [COLUMN_BYTES] = {"alloc_space", "bytes"},
    [COLUMN_LIVE_OBJECTS] = {"inuse_objects", "count"},
    [COLUMN_LIVE_BYTES] = {"inuse_space", "bytes"},
    [COLUMN_PEAK_BYTES] = {"peak_space", "bytes"},
};

#define MAX_LABELS 4

struct label {
    const char *key, *value; /* It is left out if `value` is NULL. */
};

struct pprof {
    const struct profile *profile;
    struct pprof_file *file;
    bool measured[COLUMN_COUNT];
    enum column sampled_time;
    struct index_map functions, locations;
    size_t function_count, location_count;
    ARRAY(uint64_t) stack; /* Of the next sample. */
};

/* Writes a profile that holds only `item`, in its repeated `field`. */
#define PUT(pprof, field, item)                                                                    \
    do {                                                                                           \
        Pprof__Profile part = PPROF__PROFILE__INIT;                                                \
        __typeof__(item) *only = &(item);                                                          \
        part.n_##field = 1;                                                                        \
        part.field = &only;                                                                        \
        pprof_file_put((pprof)->file, &part);                                                      \
    } while (0)

static uint64_t function_id(struct pprof *pprof, const char *name, const char *symbol,
                            const char *file)
{
    Pprof__Function function = PPROF__FUNCTION__INIT;
    function.name = pprof_file_string(pprof->file, name);
    /* If the name and the system name are equal, pprof cuts out what looks like C++ arguments. */
    function.system_name =
        symbol && strcmp(symbol, name) != 0 ? pprof_file_string(pprof->file, symbol) : 0;
    function.filename = pprof_file_string(pprof->file, file);
    struct index_key key = {function.name, function.system_name, function.filename};
    function.id = index_map_intern(&pprof->functions, key, pprof->function_count + 1);
    if (function.id > pprof->function_count) {
        pprof->function_count++;
        PUT(pprof, function, function);
    }
    return function.id;
}

/* Adds a caller to the stack. `name` and `symbol` are those of the function that holds `place`. */
static void push_location(struct pprof *pprof, struct index_key key, const char *name,
                          const char *symbol, const struct profile_location *place)
{
    uint64_t id = index_map_intern(&pprof->locations, key, pprof->location_count + 1);
    array_push(&pprof->stack, id);
    if (id <= pprof->location_count)
        return;
    pprof->location_count++;

    size_t count = place->line_count ?: 1;
    AUTO_FREE Pprof__Line *lines = memory_alloc(count, sizeof *lines);
    AUTO_FREE Pprof__Line **pointers = memory_alloc(count, sizeof *pointers);
    for (size_t i = 0; i < count; i++) {
        struct profile_line line = {0};
        if (place->line_count)
            line = pprof->profile->lines.items[place->first_line + i];
        pprof__line__init(pointers[i] = &lines[i]);
        lines[i].function_id =
            function_id(pprof, line.inlined ?: name, line.inlined ? NULL : symbol, line.file);
        lines[i].line = line.line;
    }
    Pprof__Location location = PPROF__LOCATION__INIT;
    location.id = id;
    location.mapping_id = place->module == NO_INDEX ? 0 : place->module + 1;
    location.address = place->address;
    location.n_line = count;
    location.line = pointers;
    PUT(pprof, location, location);
}

static void push_node(struct pprof *pprof, const struct tree_node *node)
{
    struct profile_function function = {.module = NO_INDEX,
                                        .name = tree_node_label(pprof->profile, node)};
    if (node->function < pprof->profile->functions.count)
        function = pprof->profile->functions.items[node->function];
    push_location(
        pprof, (struct index_key){.a = node->function, .b = true}, function.title, function.symbol,
        &(struct profile_location){.module = function.module, .address = function.address});
}

/* As in the call tree, a stack starts at its outermost focused function, or is left out. */
static void push_frames(struct pprof *pprof, uint32_t innermost)
{
    const struct profile *profile = pprof->profile;
    const struct profile_frame *frames = profile->frames.items;
    uint32_t outermost = NO_INDEX;
    for (uint32_t at = innermost; at != NO_INDEX; at = frames[at].parent)
        if (profile->functions.items[frames[at].function].focused)
            outermost = at;
    if (outermost == NO_INDEX)
        return;
    for (uint32_t at = innermost; at != frames[outermost].parent; at = frames[at].parent) {
        const struct profile_function *function = &profile->functions.items[frames[at].function];
        push_location(pprof, (struct index_key){.a = frames[at].location}, function->title,
                      function->symbol, &profile->locations.items[frames[at].location]);
    }
}

/* Writes a sample with the stack that was built so far, and empties that stack. */
static void put_sample(struct pprof *pprof, const uint64_t figures[COLUMN_COUNT],
                       const struct label *labels, size_t label_count)
{
    if (!pprof->stack.count)
        return;
    int64_t values[COLUMN_COUNT];
    Pprof__Label items[MAX_LABELS], *pointers[MAX_LABELS];
    Pprof__Sample sample = PPROF__SAMPLE__INIT;
    sample.n_location_id = pprof->stack.count;
    sample.location_id = pprof->stack.items;
    sample.value = values;
    sample.label = pointers;
    for (size_t i = 0; i < COLUMN_COUNT; i++)
        if (pprof->measured[i])
            values[sample.n_value++] = (int64_t)figures[i];
    for (size_t i = 0; i < label_count; i++)
        if (labels[i].value) {
            pprof__label__init(pointers[sample.n_label++] = &items[i]);
            items[i].key = pprof_file_string(pprof->file, labels[i].key);
            items[i].str = pprof_file_string(pprof->file, labels[i].value);
        }
    PUT(pprof, sample, sample);
    pprof->stack.count = 0;
}

static void put_samples(struct pprof *pprof)
{
    const struct profile *profile = pprof->profile;
    array_each(sample, &profile->samples) {
        const struct profile_thread *thread = &profile->threads.items[sample->thread];
        AUTO_FREE char *pid = memory_format("%d", profile->processes.items[thread->process].pid);
        AUTO_FREE char *tid = memory_format("%d", thread->tid);
        const struct label labels[MAX_LABELS] = {
            {"pid", pid}, {"tid", tid}, {"thread", thread->name}, {"syscall", sample->waits_in}};
        uint64_t figures[COLUMN_COUNT] = {[COLUMN_SAMPLES] = sample->count};
        figures[pprof->sampled_time] = sample->ns;
        push_frames(pprof, sample->frame);
        put_sample(pprof, figures, labels, COUNT_OF(labels));
    }
}

static void put_heap(struct pprof *pprof)
{
    array_each(site, &pprof->profile->heap_sites) {
        const uint64_t figures[COLUMN_COUNT] = {[COLUMN_ALLOCATIONS] = site->figures.allocations,
                                                [COLUMN_BYTES] = site->figures.bytes,
                                                [COLUMN_LIVE_OBJECTS] = site->figures.live_objects,
                                                [COLUMN_LIVE_BYTES] = site->figures.live_bytes,
                                                [COLUMN_PEAK_BYTES] = site->figures.peak_bytes};
        push_frames(pprof, site->frame);
        if (site->frame == NO_INDEX && !pprof->profile->has_focus)
            push_node(pprof, &(struct tree_node){.function = TREE_UNKNOWN});
        put_sample(pprof, figures, NULL, 0);
    }
}

static void put_figure(struct pprof *pprof, enum column column, uint64_t figure)
{
    uint64_t figures[COLUMN_COUNT] = {0};
    figures[column] = figure;
    put_sample(pprof, figures, NULL, 0);
}

/* What the tree had no room for goes to its functions, under "[other]", so that the figure of each
 * is whole. */
static void put_overflow(struct pprof *pprof, enum column column, const struct tree_overflow *part)
{
    push_node(pprof, &(struct tree_node){.function = part->function});
    if (part->caller != NO_INDEX)
        push_node(pprof, &(struct tree_node){.function = part->caller});
    push_node(pprof, &(struct tree_node){.function = TREE_OTHER});
    put_figure(pprof, column, part->weight);
}

/* Without the order of calls, only the last step of each path is known. */
static void put_edges(struct pprof *pprof)
{
    const struct profile *profile = pprof->profile;
    array_each(edge, &profile->edges) {
        uint32_t caller = edge->caller < profile->functions.count ? edge->caller : NO_INDEX;
        if (edge->calls && (profile->functions.items[edge->callee].focused ||
                            (caller != NO_INDEX && profile->functions.items[caller].focused)))
            put_overflow(pprof, COLUMN_CALLS,
                         &(struct tree_overflow){edge->callee, caller, edge->calls});
    }
}

static struct error *put_tree(struct pprof *pprof, enum column column, enum weight weight,
                              struct progress *progress)
{
    const struct profile *profile = pprof->profile;
    if (!pprof->measured[column])
        return NULL;
    if (column == COLUMN_CALLS && profile->run.counts_only) {
        put_edges(pprof);
        return NULL;
    }
    CLEANUP(call_tree_free) struct call_tree tree;
    TRY(call_tree_build(profile, &(struct tree_options){.weight = weight, .progress = progress},
                        &tree));
    array_each(node, &tree.nodes) {
        if (node->function == TREE_OTHER)
            continue;
        for (const struct tree_node *at = node; node->self && at->depth;
             at = &tree.nodes.items[at->parent])
            push_node(pprof, at);
        put_figure(pprof, column, node->self);
    }
    array_each(part, &tree.overflow)
        put_overflow(pprof, column, part);
    return NULL;
}

static void put_mapping(struct pprof *pprof, uint32_t index)
{
    const struct profile_module *module = &pprof->profile->modules.items[index];
    Pprof__Mapping mapping = PPROF__MAPPING__INIT;
    mapping.id = index + 1;
    mapping.memory_start = module->code_start;
    mapping.memory_limit = module->code_end;
    mapping.file_offset = module->code_offset;
    mapping.filename = pprof_file_string(pprof->file, module->path);
    mapping.build_id = pprof_file_string(pprof->file, module->build_id);
    /* All that is known is here. Otherwise pprof would name the addresses again, from whatever
     * file has the path on the reader's machine. */
    mapping.has_functions = mapping.has_filenames = true;
    mapping.has_line_numbers = mapping.has_inline_frames = true;
    PUT(pprof, mapping, mapping);
}

/* pprof takes the first for the program. */
static void put_mappings(struct pprof *pprof)
{
    const struct profile *profile = pprof->profile;
    uint32_t process = profile_busiest_process(profile);
    uint32_t program =
        process == NO_INDEX ? NO_INDEX : profile->processes.items[process].executable;
    if (program != NO_INDEX)
        put_mapping(pprof, program);
    for (uint32_t i = 0; i < profile->modules.count; i++)
        if (i != program)
            put_mapping(pprof, i);
}

static Pprof__ValueType value_type(struct pprof *pprof, enum column column)
{
    Pprof__ValueType type = PPROF__VALUE_TYPE__INIT;
    type.type = pprof_file_string(pprof->file, columns[column].type);
    type.unit = pprof_file_string(pprof->file, columns[column].unit);
    return type;
}

static void put_header(struct pprof *pprof)
{
    const struct profile *profile = pprof->profile;
    for (enum column column = 0; column < COLUMN_COUNT; column++)
        if (pprof->measured[column]) {
            Pprof__ValueType type = value_type(pprof, column);
            PUT(pprof, sample_type, type);
        }
    AUTO_ARRAY ARRAY(int64_t) comments = {0};
    array_push(&comments, pprof_file_string(pprof->file, profile->run.command));
    if (profile->run.counts_only)
        array_push(&comments,
                   pprof_file_string(pprof->file, "Calls have only their direct caller, so their "
                                                  "cumulative figures are lower bounds."));
    if (profile->partial)
        array_push(&comments, pprof_file_string(pprof->file, "The recording is partial."));
    if (profile->counts == COUNTS_INCOMPLETE)
        array_push(&comments, pprof_file_string(pprof->file, "Counts are incomplete."));
    array_each(note, &profile->notes)
        array_push(&comments, pprof_file_string(pprof->file, *note));

    enum column usual = pprof->measured[COLUMN_TIMED] ? COLUMN_TIMED
                        : profile->sample_count       ? pprof->sampled_time
                        : profile->run.probed         ? COLUMN_CALLS
                        : profile->sampled            ? COLUMN_SAMPLES
                                                      : COLUMN_BYTES;
    Pprof__ValueType period = value_type(pprof, pprof->sampled_time);
    Pprof__Profile header = PPROF__PROFILE__INIT;
    header.time_nanos = (int64_t)profile->run.started_unix_ns;
    header.duration_nanos = (int64_t)profile->run.wall_ns;
    header.period_type = &period;
    header.period = profile->run.sample_hz ? (int64_t)(NS_PER_S / profile->run.sample_hz) : 0;
    header.n_comment = comments.count;
    header.comment = comments.items;
    header.default_sample_type = value_type(pprof, usual).type;
    pprof_file_put(pprof->file, &header);
}

struct error *format_pprof(const struct profile *profile, const struct view *view, FILE *out)
{
    struct pprof pprof = {.profile = profile,
                          .sampled_time = profile->run.wall ? COLUMN_WALL : COLUMN_CPU};
    pprof.measured[COLUMN_CALLS] = profile->run.probed;
    pprof.measured[COLUMN_SAMPLES] = profile->sampled;
    pprof.measured[pprof.sampled_time] = profile->sample_count;
    pprof.measured[COLUMN_TIMED] = profile->time_source == TIME_TIMESTAMPS;
    for (enum column column = COLUMN_ALLOCATIONS; column < COLUMN_COUNT; column++)
        pprof.measured[column] = column == COLUMN_PEAK_BYTES     ? profile->has_peak
                                 : column >= COLUMN_LIVE_OBJECTS ? profile->has_live
                                                                 : profile->has_heap;
    if (!profile->run.probed && !profile->sampled && !profile->has_heap)
        return error_new("the recording has neither calls nor samples");

    TRY(pprof_file_open(out, &pprof.file));
    put_header(&pprof);
    put_mappings(&pprof);
    put_samples(&pprof);
    put_heap(&pprof);
    struct error *error = put_tree(&pprof, COLUMN_CALLS, WEIGHT_CALLS, view->progress)
                              ?: put_tree(&pprof, COLUMN_TIMED, WEIGHT_TIME, view->progress);
    pprof_file_close(pprof.file);
    index_map_free(&pprof.functions);
    index_map_free(&pprof.locations);
    array_free(&pprof.stack);
    return error;
}
