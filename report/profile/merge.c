#include "report/profile/merge.h"

#include <inttypes.h>

#include "base/pool.h"
#include "base/text.h"
#include "symbols/demangle.h"

// clang-format off
#define EACH_MAP(DO)                                                                               \
    DO(modules) DO(functions) DO(arcs) DO(locations) DO(frames) DO(samples) DO(heap_sites)         \
    DO(notes) DO(reasons) DO(positions) DO(texts) DO(kinds)
// clang-format on

struct merge merge_copy(const struct merge *merge)
{
    struct merge copy = *merge;
    copy.profile = profile_copy(merge->profile);
#define LAY_OVER(map) copy.map = (struct index_map){.under = &merge->map};
    EACH_MAP(LAY_OVER)
#undef LAY_OVER
    array_unshare(&copy.line_runs);
    array_unshare(&copy.kept_texts);
    return copy;
}

const char *merge_text(struct merge *merge, const char *text)
{
    if (!text)
        return NULL;
    size_t index = index_map_text(&merge->texts, text) - 1;
    if (index == merge->kept_texts.count)
        array_push(&merge->kept_texts, pool_string(merge->profile->strings, text));
    return merge->kept_texts.items[index];
}

uint32_t merge_module(struct merge *merge, const struct module_record *record)
{
    struct profile *profile = merge->profile;
    /* A build id names a file wherever each host keeps it. */
    struct index_key key = {
        index_map_text(&merge->modules, record->build_id ? record->build_id : record->path),
        record->code_start, record->code_end};
    uint32_t index = index_map_intern(&merge->modules, key, profile->modules.count);
    bool is_known = index < profile->modules.count;
    if (!is_known) {
        const char *path = merge_text(merge, record->path);
        array_push(&profile->modules,
                   (struct profile_module){.path = path,
                                           .name = basename(path),
                                           .build_id = merge_text(merge, record->build_id),
                                           .anonymous = record->anonymous,
                                           .code_start = record->code_start,
                                           .code_end = record->code_end});
    }
    if (record->code_offset) /* Release 0.1.0 did not record it. */
        profile->modules.items[index].code_offset = record->code_offset;
    uint32_t *coverage = profile->modules.items[index].coverage;
    if (is_known && profile->recordings.count > 1 &&
        coverage_in_scope(record->coverage) != coverage_in_scope(coverage))
        merge_note(merge, NOTE_DIFFERENT_OPTIONS);
    if (coverage_probed(record->coverage) >= coverage_probed(coverage) &&
        coverage_in_scope(record->coverage))
        memcpy(coverage, record->coverage, sizeof record->coverage);
    return index;
}

static void name_function(struct profile *profile, struct profile_function *function,
                          const char *name)
{
    AUTO_FREE char *title = function->alias_count
                                ? function_names_title(&(struct function_names){
                                      function->symbol, function->aliases, function->alias_count})
                                : NULL;
    AUTO_FREE char *label = text_printable(title ?: name);
    function->name = function->symbol && !strcmp(name, function->symbol)
                         ? function->symbol
                         : pool_string(profile->strings, name);
    function->title = title ? pool_string(profile->strings, title) : function->name;
    function->label =
        strcmp(label, function->title) ? pool_string(profile->strings, label) : function->title;
}

static void keep_aliases(struct profile *profile, struct profile_function *function,
                         const struct function_record *record)
{
    const char **aliases = pool_alloc(profile->strings, record->alias_count * sizeof *aliases);
    for (size_t i = 0; i < record->alias_count; i++)
        aliases[i] = pool_string(profile->strings, record->aliases[i]);
    function->aliases = aliases;
    function->alias_count = record->alias_count;
}

uint32_t merge_function(struct merge *merge, const struct function_record *record)
{
    struct profile *profile = merge->profile;
    struct index_key key = {record->module, record->address,
                            index_map_text(&merge->functions, record->symbol)};
    uint32_t index = index_map_intern(&merge->functions, key, profile->functions.count);
    if (index == profile->functions.count) {
        struct profile_function function = {
            .module = record->module,
            .address = record->address,
            .size = record->size,
            .symbol = record->symbol ? pool_string(profile->strings, record->symbol) : NULL,
        };
        if (record->symbol && record->alias_count)
            keep_aliases(profile, &function, record);
        AUTO_FREE char *name =
            record->symbol
                ? demangle(record->symbol)
                : memory_format("%s+0x%" PRIx64, profile->modules.items[record->module].name,
                                record->address);
        name_function(profile, &function, name);
        array_push(&profile->functions, function);
    }
    struct profile_function *function = &profile->functions.items[index];
    function->stamped |= record->stamped;
    if (!function->has_calls && record->coverage != COVERAGE_OUT_OF_SCOPE) {
        function->coverage = record->coverage;
        function->reason = merge_text(merge, record->reason);
        function->has_calls = record->coverage != COVERAGE_SKIPPED;
    }
    return index;
}

static uint32_t merge_placeholder(struct merge *merge, uint32_t module)
{
    struct profile *profile = merge->profile;
    struct index_key key = {.a = index_key_pair(NO_INDEX, module)};
    uint32_t index = index_map_intern(&merge->functions, key, profile->functions.count);
    if (index == profile->functions.count) {
        const char *place = module == NO_INDEX ? "unknown" : profile->modules.items[module].name;
        AUTO_FREE char *name = memory_format(*place == '[' ? "%s" : "[%s]", place);
        struct profile_function function = {.module = module, .placeholder = true};
        name_function(profile, &function, name);
        array_push(&profile->functions, function);
    }
    return index;
}

uint32_t merge_arc(struct merge *merge, const struct arc_record *record)
{
    struct profile *profile = merge->profile;
    struct index_key key = {index_key_pair(record->caller, record->callee), record->site_module,
                            record->site};
    uint32_t index = index_map_intern(&merge->arcs, key, profile->arcs.count);
    if (index == profile->arcs.count)
        array_push(&profile->arcs, (struct profile_arc){.caller = record->caller,
                                                        .callee = record->callee,
                                                        .site_module = record->site_module,
                                                        .site = record->site});
    profile->functions.items[record->callee].count_only |= record->caller == CALLER_UNKNOWN;
    return index;
}

uint32_t merge_frame(struct merge *merge, const struct frame_record *record)
{
    struct profile *profile = merge->profile;
    uint32_t function =
        record->function == NO_INDEX ? merge_placeholder(merge, record->module) : record->function;
    uint32_t location = index_map_intern(
        &merge->locations, (struct index_key){record->module, function, record->address},
        profile->locations.count);
    if (location == profile->locations.count)
        array_push(&profile->locations, (struct profile_location){.module = record->module,
                                                                  .function = function,
                                                                  .address = record->address});
    uint32_t index =
        index_map_intern(&merge->frames, (struct index_key){.a = record->parent, .b = location},
                         profile->frames.count);
    if (index == profile->frames.count)
        array_push(&profile->frames, (struct profile_frame){.parent = record->parent,
                                                            .location = location,
                                                            .function = function});
    return index;
}

static uint32_t end_of_finished_lines(const struct merge *merge)
{
    if (!merge->line_runs.count)
        return 0;
    return array_last(&merge->line_runs)->first + array_last(&merge->line_runs)->count;
}

void merge_end_lines(struct merge *merge)
{
    merge->profile->lines.count = end_of_finished_lines(merge);
}

void merge_line(struct merge *merge, const struct line_record *record)
{
    struct profile *profile = merge->profile;
    struct index_key key = {.a = record->module, .b = record->address};
    if (index_map_find(&merge->positions, key) != NO_INDEX)
        return;
    AUTO_FREE char *inlined = record->inlined ? demangle(record->inlined) : NULL;
    array_push(&profile->lines,
               (struct profile_line){.inlined = merge_text(merge, inlined),
                                     .inlined_symbol = merge_text(merge, record->inlined),
                                     .file = merge_text(merge, record->file),
                                     .line = record->line});
    if (inlined)
        return;
    uint32_t first = end_of_finished_lines(merge);
    index_map_intern(&merge->positions, key, merge->line_runs.count);
    array_push(&merge->line_runs, (struct line_run){first, (uint32_t)profile->lines.count - first});
}

void merge_sample(struct merge *merge, const struct sample_record *record)
{
    struct profile *profile = merge->profile;
    if (record->frame == NO_INDEX) {
        profile->overhead_samples += record->count;
        profile->overhead_ns += record->ns;
        return;
    }
    struct index_key key = {index_key_pair(record->thread, record->frame), record->truncated,
                            index_map_text(&merge->samples, record->waits_in)};
    uint32_t index = index_map_intern(&merge->samples, key, profile->samples.count);
    if (index == profile->samples.count)
        array_push(&profile->samples,
                   (struct profile_sample){.thread = record->thread,
                                           .frame = record->frame,
                                           .truncated = record->truncated,
                                           .waits_in = merge_text(merge, record->waits_in)});
    profile->samples.items[index].count += record->count;
    profile->samples.items[index].ns += record->ns;
}

static void add_once(struct merge *merge, struct index_map *known, text_list *list,
                     const char *text)
{
    if (index_map_text(known, text) > list->count)
        array_push(list, merge_text(merge, text));
}

void merge_note(struct merge *merge, const char *text)
{
    add_once(merge, &merge->notes, &merge->profile->notes, text);
}

void merge_reason(struct merge *merge, const char *text)
{
    add_once(merge, &merge->reasons, &merge->profile->incomplete_because, text);
}

struct line_run merge_lines_of(const struct merge *merge, const struct profile_location *location)
{
    uint32_t run = index_map_find(
        &merge->positions, (struct index_key){.a = location->module, .b = location->address});
    return run == NO_INDEX ? (struct line_run){0} : merge->line_runs.items[run];
}

void merge_finish(struct merge *merge)
{
    array_each(location, &merge->profile->locations) {
        struct line_run levels = merge_lines_of(merge, location);
        location->first_line = levels.first;
        location->line_count = levels.count;
    }
#define FREE(map) index_map_free(&merge->map);
    EACH_MAP(FREE)
#undef FREE
    array_free(&merge->line_runs);
    array_free(&merge->kept_texts);
}
