#include "launcher/modules/module.h"

#include <sys/param.h>
#include <sys/stat.h>

#include "base/clock.h"
#include "base/parallel.h"
#include "launcher/modules/unwinders.h"

#define MAX_ID_STEP 65536

struct module *modules_find(const struct modules *modules, const struct module_key *key)
{
    struct module *module;
    HASH_FIND(hh, modules->table, key, sizeof *key, module);
    return module;
}

/* A file that is not ELF is kept too, so that it is not read again. */
static struct module *add(struct modules *modules, const struct module_key *key, const char *path)
{
    struct module *module = NEW(struct module);
    module->key = *key;
    module->path = memory_string(path);
    module->record = NO_INDEX;
    HASH_ADD(hh, modules->table, key, sizeof *key, module);
    return module;
}

struct module *modules_add(struct modules *modules, const struct module_key *key,
                           struct image *image)
{
    struct module *module = add(modules, key, image_path(image));
    module->image = image;
    return module;
}

struct module *modules_open(struct modules *modules, int fd, const char *path)
{
    struct stat status = {0};
    fstat(fd, &status);
    struct module_key key = {.device = status.st_dev,
                             .inode = status.st_ino,
                             .size = (uint64_t)status.st_size,
                             .changed_ns = clock_ns_of(status.st_mtim)};
    struct module *module = modules_find(modules, &key);
    if (module) {
        close(fd);
    } else {
        module = add(modules, &key, path);
        error_free(image_open(fd, path, &module->image));
    }
    return module->image ? module : NULL;
}

struct module *modules_open_bytes(struct modules *modules, const void *bytes, size_t size,
                                  const char *name)
{
    struct module_key key = {.inode = XXH3_64bits(bytes, size), .size = size};
    struct module *module = modules_find(modules, &key);
    if (!module) {
        module = add(modules, &key, name);
        error_free(image_open_bytes(bytes, size, name, &module->image));
    }
    return module->image ? module : NULL;
}

static size_t function_count(const struct module *module)
{
    size_t count;
    image_functions(module->image, &count);
    return count;
}

static bool give_ids(struct modules *modules, struct module *module)
{
    /* A kept plan holds its ids. They start at a round number, so that they stay the same when a
     * module that comes earlier is rebuilt with a few more functions. */
    uint32_t step = 1;
    while (planning_is_slow(module->image) && step < MIN(function_count(module), MAX_ID_STEP))
        step *= 2;
    uint32_t first = roundup(MAX(modules->next_id, 1), step);
    if (first + function_count(module) > EVENT_MAX_ID)
        return false;
    module->first_id = first;
    modules->next_id = first + (uint32_t)function_count(module);
    array_push(&modules->with_ids, (struct module_range){first, module});
    return true;
}

/* Writes the records of the functions that the report must explain. */
static void record_shortfalls(struct modules *modules, struct module *module)
{
    module_record(modules, module);
    for (uint32_t i = 0, count = (uint32_t)function_count(module); i < count; i++)
        if (module->plan.verdicts[i].reason)
            module_function_record(modules, module, i);
}

static void classify(struct modules *modules, struct module *module)
{
    if (module->classified)
        return;
    module->classified = true;
    bool is_file = module->path[0] == '/'; /* The vDSO never gets probes. */
    module->is_own = (is_file && scope_has_library(modules->scope, module->path, module->image)) ||
                     module->is_executable;
    module->in_scope = module->is_own && !modules->scope->sample_only;
    module->is_unwinder = !modules->scope->sample_only && unwinders_include(module->image);
}

struct preparation {
    const struct scope *scope;
    module_list slow;
};

static void prepare_one(void *context, size_t piece, size_t worker)
{
    (void)worker;
    const struct preparation *preparation = context;
    planning_prepare(preparation->slow.items[piece]->image, preparation->scope);
}

void modules_prepare(struct modules *modules, const module_list *list)
{
    struct preparation preparation = {.scope = modules->scope};
    array_each(each, list) {
        struct module *module = *each;
        classify(modules, module);
        if (module->in_scope && !module->planned && planning_is_slow(module->image) &&
            !image_may_fetch_debug_file(module->image))
            array_push(&preparation.slow, module);
    }
    size_t count = preparation.slow.count;
    parallel_run(parallel_workers(count), count, prepare_one, &preparation);
    array_free(&preparation.slow);
}

static bool has_counting_watch(const struct module *module)
{
    array_each(watch, &module->watches)
        if (watch_captures(watch, CAPTURE_CALLS))
            return true;
    return false;
}

void modules_plan(struct modules *modules, struct module *module, struct module_company company)
{
    bool switches = company.switches && !(module->planned && module->in_scope) &&
                    !module->with_switches && planning_defines_switches(module->image);
    if (module->planned && !switches)
        return;
    classify(modules, module);
    if (!module->planned && module->in_scope) {
        image_fetch_debug_file(module->image);
        /* Records from a process that was only sampled say that it has no probes. */
        module->record = NO_INDEX;
        free(TAKE(module->function_records));
    }
    module->planned = true;
    /* The C library cannot get more probes once it runs, so what may be loaded later counts too. */
    module->needs_switches =
        !modules->scope->counts_only &&
        ((module->in_scope && planning_imports_switches(module->image)) ||
         (!modules->scope->sample_only && image_imports(module->image, "dlopen")));
    module->with_switches = switches;
    watches_find(modules, module);
    module->in_scope |= has_counting_watch(module);
    if (module->in_scope && !give_ids(modules, module)) {
        recording_mark_incomplete(
            modules->writer,
            "Some modules have only samples: the run has more than 268 million functions.");
        return;
    }

    bool logs_landings = module->is_unwinder && !module->in_scope && !modules->scope->counts_only;
    module->replaced_plan = module->plan;
    module->plan =
        planning_run(&(struct planning_job){.image = module->image,
                                            .scope = modules->scope,
                                            .in_scope = module->in_scope,
                                            .is_own = module->is_own,
                                            .switches = switches,
                                            .is_unwinder = logs_landings,
                                            .has_probed_unwinder = company.has_probed_unwinder,
                                            .first_id = module->first_id,
                                            .watches = module->watches.items,
                                            .watch_count = module->watches.count});
    module->logs_landings = logs_landings && unwinders_are_probed(module->image, module->plan.plan);
    if (module->in_scope && module->plan.plan)
        modules->next_id += (uint32_t)module->plan.plan->calls.count;
    if (modules->watch_source.planned)
        modules->watch_source.planned(modules->watch_source.context, module);
    if (module->plan.verdicts)
        record_shortfalls(modules, module);
}

/* The module that has this id, and which of its ids it is. */
static struct module *module_with_id(const struct modules *modules, uint32_t id, uint32_t *index)
{
    size_t count = array_count_up_to(&modules->with_ids, first_id, id);
    if (!count || id >= modules->next_id)
        return NULL;
    *index = id - modules->with_ids.items[count - 1].first_id;
    return modules->with_ids.items[count - 1].module;
}

struct module *modules_find_id(const struct modules *modules, uint32_t id, uint32_t *function)
{
    struct module *module = module_with_id(modules, id, function);
    return module && *function < function_count(module) ? module : NULL;
}

const struct call_site *modules_find_call(const struct modules *modules, uint32_t id,
                                          const struct module **module)
{
    uint32_t index;
    *module = module_with_id(modules, id, &index);
    const struct plan *plan = *module ? (*module)->plan.plan : NULL;
    return plan && index - function_count(*module) < plan->calls.count
               ? &plan->calls.items[index - function_count(*module)]
               : NULL;
}

enum coverage module_coverage(const struct module *module, uint32_t function)
{
    return module->plan.verdicts ? module->plan.verdicts[function].coverage : COVERAGE_OUT_OF_SCOPE;
}

/* Counts the module's functions by coverage. Returns the record's `probed_gaps`, allocated. */
static uint64_t *list_probes(const struct module *module, struct module_record *record)
{
    size_t count;
    const struct image_function *functions = image_functions(module->image, &count);
    uint64_t *gaps = memory_alloc(count, sizeof *gaps);
    link_addr last = 0;
    for (size_t i = 0; i < count; i++) {
        enum coverage coverage = module->plan.verdicts[i].coverage;
        record->coverage[coverage] += coverage != COVERAGE_OUT_OF_SCOPE;
        if (coverage != COVERAGE_OUT_OF_SCOPE && coverage != COVERAGE_SKIPPED) {
            gaps[record->probed_count++] = functions[i].address - last;
            last = functions[i].address;
        }
    }
    return gaps;
}

uint32_t module_record(struct modules *modules, struct module *module)
{
    /* A sample may land in a module before the loader has told of it. With --program, it may as
     * well be one that is never to be planned. */
    if (module->record == NO_INDEX && !module->planned && !modules->scope->sample_only &&
        !modules->scope->programs.count)
        modules_plan(modules, module, (struct module_company){0});
    if (module->record != NO_INDEX)
        return module->record;
    struct module_record record = {.path = module->path, .build_id = image_build_id(module->image)};
    size_t count;
    const struct image_segment *segments = image_segments(module->image, &count);
    for (const struct image_segment *segment = segments; count--; segment++)
        if (segment->executable) {
            if (!record.code_end) {
                record.code_start = segment->address;
                record.code_offset = segment->file_offset;
            }
            record.code_end = segment->address + segment->memory_size;
        }
    AUTO_FREE uint64_t *gaps = module->plan.verdicts ? list_probes(module, &record) : NULL;
    record.probed_gaps = gaps;
    return module->record = recording_add_module(modules->writer, &record);
}

uint32_t module_function_record(struct modules *modules, struct module *module, uint32_t function)
{
    size_t count;
    const struct image_function *functions = image_functions(module->image, &count);
    if (!module->function_records)
        module->function_records = memory_alloc(count, sizeof(uint32_t));
    function = functions[function].parent;

    /* Stored plus one, so that the table starts as untouched zero pages. */
    uint32_t *record = &module->function_records[function];
    uint32_t in_module = module_record(modules, module);
    if (*record)
        return *record - 1;
    struct function_names names = image_function_names(module->image, function);
    struct function_record fresh = {
        .module = in_module,
        .address = functions[function].address,
        .size = functions[function].size,
        .symbol = names.symbol,
        .aliases = names.aliases,
        .alias_count = names.alias_count,
        .coverage = module_coverage(module, function),
        .reason = module->plan.verdicts ? module->plan.verdicts[function].reason : NULL,
    };
    const struct function_verdict *verdict =
        module->plan.verdicts ? &module->plan.verdicts[function] : NULL;
    fresh.stamped = verdict && verdict->stamped;
    if (verdict && verdict->lacks_stamps)
        recording_add_note(
            modules->writer,
            "--slow cannot time some of the functions that it names: they have no probe, are "
            "written in Go, or were built with -finstrument-functions.");
    *record = 1 + recording_add_function(modules->writer, &fresh);
    return *record - 1;
}

static const char *import_at(struct image *image, link_addr address)
{
    struct image_name_iterator iterator = {0};
    for (struct image_name name; image_next_name(image, &iterator, &name);)
        if (name.stand_in == address)
            return name.name;
    return NULL;
}

uint32_t module_hooked_record(struct modules *modules, struct module *module, link_addr address)
{
    size_t count;
    const struct image_function *functions = image_functions(module->image, &count);
    uint32_t function = image_function_at(module->image, address);
    if (function != NO_INDEX && functions[function].address == address &&
        !functions[function].fragment)
        return scope_has_function(modules->scope, image_function_names(module->image, function))
                   ? module_function_record(modules, module, function)
                   : NO_INDEX;

    struct stray_function *stray;
    HASH_FIND(hh, module->strays, &address, sizeof address, stray);
    if (stray)
        return stray->record;
    struct function_record record = {.module = module_record(modules, module),
                                     .address = address,
                                     .symbol = import_at(module->image, address),
                                     .coverage = COVERAGE_JUMP};
    stray = NEW(struct stray_function);
    stray->address = address;
    stray->record =
        scope_has_function(modules->scope, (struct function_names){.symbol = record.symbol})
            ? recording_add_function(modules->writer, &record)
            : NO_INDEX;
    HASH_ADD(hh, module->strays, address, sizeof address, stray);
    return stray->record;
}

static void free_module(struct module *module)
{
    module_plan_free(&module->plan);
    module_plan_free(&module->replaced_plan);
    if (module->image)
        image_close(module->image);
    array_free(&module->watches);
    free(module->function_records);
    HASH_RELEASE(module->strays, free);
    free(module->path);
    free(module);
}

void modules_free(struct modules *modules)
{
    HASH_RELEASE(modules->table, free_module);
    array_free(&modules->with_ids);
}
