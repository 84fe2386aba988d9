#include "launcher/modules/planning.h"

#include <elf.h>

#include "base/sort.h"
#include "launcher/modules/code_facts.h"
#include "launcher/modules/other_names.h"
#include "launcher/modules/plan_cache.h"
#include "launcher/modules/plan_key.h"
#include "launcher/modules/unwinders.h"
#include "launcher/modules/watches.h"
#include "symbols/eh_frame.h"
#include "symbols/log_note.h"
#include "symbols/naming.h"

/* Sizes of code. The first is planned in about ten milliseconds. From the second on, a module gets
 * only the probes that nothing else can stand in for. */
#define SLOW_CODE_SIZE (256 << 10)
#define LARGE_CODE_SIZE (4 << 20)

static const char *const SWITCHERS[] = {"swapcontext", "setcontext", "jump_fcontext",
                                        "ontop_fcontext"};

/* Go packages whose functions may run with no check for room on the stack. */
static const char *const GO_SYSTEM_PREFIXES[] = {"runtime.",  "runtime/", "syscall.",
                                                 "internal/", "reflect.", "sync/atomic."};

static uint64_t code_size(const struct image *image)
{
    size_t count;
    uint64_t size = 0;
    for (const struct image_segment *segment = image_segments(image, &count); count--; segment++)
        size += segment->executable ? segment->file_size : 0;
    return size;
}

bool planning_is_slow(const struct image *image)
{
    return code_size(image) >= SLOW_CODE_SIZE;
}

void planning_prepare(struct image *image, const struct scope *scope)
{
    image_functions(image, &(size_t){0});
    if (scope->keeps_plans && !scope->functions.count)
        image_digest(image);
}

static bool is_switcher(const char *name)
{
    for (size_t i = 0; i < COUNT_OF(SWITCHERS); i++)
        if (strcmp(name, SWITCHERS[i]) == 0)
            return true;
    return false;
}

static bool pops_return(const char *name)
{
    name += strspn(name, "_");
    return strcmp(name, "swapcontext") == 0 || strcmp(name, "setcontext") == 0;
}

/* As strstr, but far faster on a long name if the letter at `rare` is rare. */
static bool has_word(const char *name, const char *word, size_t rare)
{
    for (const char *at = name; (at = strchr(at, word[rare])); at++)
        if ((size_t)(at - name) >= rare && at[1] == word[rare + 1] &&
            strncmp(at - rare, word, strlen(word)) == 0)
            return true;
    return false;
}

/* These load the stack pointer to go back to an older frame of the same stack. */
static bool abandons_frames(const char *name)
{
    return has_word(name, "longjmp", 4) || has_word(name, "_Unwind_", 3) ||
           has_word(name, "libunwind", 5);
}

/* Assembly that belongs to no package has no dot in its name. */
static bool is_go_system(const char *name)
{
    for (size_t i = 0; name && i < COUNT_OF(GO_SYSTEM_PREFIXES); i++)
        if (strncmp(name, GO_SYSTEM_PREFIXES[i], strlen(GO_SYSTEM_PREFIXES[i])) == 0)
            return true;
    return !name || !strchr(name, '.');
}

static void mark_go_functions(struct planner_input *input, struct image *image,
                              const struct image_function *functions)
{
    link_addr start = image_symbol(image, "runtime.text");
    link_addr end = image_symbol(image, "runtime.etext") ?: UINT64_MAX;
    for (size_t i = 0; i < input->functions.count; i++) {
        struct code_function *function = &input->functions.items[i];
        function->is_go = function->address >= start && function->address < end;
        function->go_system = function->is_go && is_go_system(functions[i].symbol);
    }
    input->count_only = true;
}

static void add_all_functions(struct planner_input *input, const struct planning_job *job)
{
    size_t count;
    const struct image_function *functions = image_functions(job->image, &count);
    array_reserve(&input->functions, count);
    for (size_t i = 0; i < count; i++) {
        const struct image_function *function = &functions[i];
        const char *name = function->symbol ?: "";
        bool is_veneer = planner_is_veneer(name), fragment = function->fragment || is_veneer;
        array_push(&input->functions,
                   (struct code_function){
                       .address = function->address,
                       .size = function->size,
                       .parent = function->parent,
                       .fragment = fragment,
                       .may_be_data =
                           function->fragment && !eh_frame_fde_at(job->image, function->address),
                       .unnamed = !function->symbol,
                       .is_linkage = function->fragment && name[0] == '.' &&
                                     image_in_plt(job->image, function->address),
                       .is_veneer = is_veneer,
                       .is_clone = strchr(name, '.') != NULL,
                       .pops_return = pops_return(name),
                       .wanted = job->in_scope && job->is_own && !fragment &&
                                 scope_has_function(job->scope,
                                                    image_function_names(job->image, (uint32_t)i)),
                       .switches = job->in_scope ? !abandons_frames(name)
                                                 : job->switches && is_switcher(name),
                   });
    }
    if (job->in_scope && job->is_own)
        other_names_apply(job->scope, job->image, input->functions.items);
    for (size_t i = 0; i < count && job->scope->slow.count; i++) {
        struct code_function *function = &input->functions.items[i];
        function->stamped =
            function->wanted &&
            scope_slow_ns(job->scope, image_function_names(job->image, (uint32_t)i)) != NEVER_SLOW;
        function->keeps_probes |= function->stamped;
    }
    if (image_is_go(job->image))
        mark_go_functions(input, job->image, functions);
}

/* The C runtime's start-up code was never in a log that hooks wrote, and its calls outside main
 * would shift the levels. Nor is the function that cyg-profile.h calls. */
static void leave_out_plumbing(struct planner_input *input, struct image *image)
{
    size_t count;
    const struct image_function *functions = image_functions(image, &count);
    link_addr notify = log_note_of(image).notify;
    for (size_t i = 0; i < count; i++)
        input->functions.items[i].wanted &=
            functions[i].address != notify && !symbol_is_start_up(functions[i].symbol);
}

static bool next_exported_function(struct image *image, struct image_name_iterator *iterator,
                                   struct image_name *out)
{
    while (image_next_export(image, iterator, out))
        if (out->address && out->size && out->type == STT_FUNC)
            return true;
    return false;
}

/* Takes just the functions concerned from the exported names, which is far cheaper than the table
 * of all functions. False if that is not enough. */
static bool add_exported_functions(struct planner_input *input, const struct planning_job *job)
{
    for (size_t i = 0; i < job->watch_count; i++)
        if (watch_captures(&job->watches[i], CAPTURE_RESULT))
            return false;
    struct image_name_iterator iterator = {0};
    for (struct image_name name; next_exported_function(job->image, &iterator, &name);) {
        bool switches = job->switches && is_switcher(name.name);
        bool is_needed = switches || (job->is_unwinder && unwinders_resume_in(name.name));
        for (size_t i = 0; i < job->watch_count; i++)
            is_needed |= job->watches[i].address == name.address;
        array_each(known, &input->functions)
            is_needed &= known->address != name.address;
        if (is_needed)
            array_push(&input->functions,
                       (struct code_function){.address = name.address,
                                              .size = name.size,
                                              .switches = switches,
                                              .pops_return = pops_return(name.name)});
    }
    array_sort_by_key(&input->functions);
    for (size_t i = 0; i < input->functions.count; i++)
        input->functions.items[i].parent = (uint32_t)i;
    return input->functions.count > 0;
}

/* How much of a module is looked at. Each finds room in more cases than the one before. */
enum depth {
    DEPTH_EXPORTS,
    DEPTH_FUNCTIONS,
    DEPTH_WHOLE,
};

static bool all_planted(const struct planning_job *job)
{
    for (size_t i = 0; i < job->watch_count; i++)
        if (!job->watches[i].planted)
            return false;
    return true;
}

static struct module_plan find_or_make_plan(const struct planning_job *job,
                                            struct planner_input *input)
{
    if (!input->whole || input->sparse || !job->scope->keeps_plans || !planning_is_slow(job->image))
        return planner_run(input);
    XXH128_hash_t key = plan_key_of(input, image_digest(job->image));
    struct module_plan plan;
    if (plan_cache_find(key, input, &plan))
        return plan;
    plan = planner_run(input);
    if (!image_was_overwritten(job->image))
        plan_cache_keep(key, input, &plan);
    return plan;
}

/* Only the probe on a pad can tell how many of its function's inlined, hooked calls are open. */
static void leave_landings_to_unwinder(struct planner_input *input, const struct planning_job *job)
{
    if (!job->has_probed_unwinder || input->enter_hook.count || !input->landing_pads.count ||
        code_size(job->image) < LARGE_CODE_SIZE || image_symbol(job->image, "_Unwind_Resume"))
        return;
    array_append(&input->silent_pads, input->landing_pads.items, input->landing_pads.count);
    array_free(&input->landing_pads);
}

/* A module that is not decoded shows by its names that it moves the ring register. */
static bool may_set_ring_register(struct image *image)
{
    return image_imports(image, "arch_prctl") || image_imports(image, "__arch_prctl") ||
           image_export(image, "__wine_main");
}

/* As when -f names only functions of other modules. Calls through the PLT are found by its section.
 */
static bool needs_few_probes(const struct planner_input *input, struct image *image)
{
    array_each(function, &input->functions)
        if (function->wanted)
            return false;
    return input->whole && code_size(image) >= LARGE_CODE_SIZE && !input->watch_count &&
           !input->enter_hook.count && !input->count_only && image_section(image, ".text") &&
           !may_set_ring_register(image);
}

/* Breakpoints at all sites are what the cheaper probes are tested against. A time needs the exit's
 * event, and so does a text log that is switched while a thread waits between two events. */
static void choose_probes(struct planner_input *input, const struct planning_job *job)
{
    input->retargets_calls =
        job->in_scope && !input->timed && input->breakpoints != BREAKPOINTS_ALL;
    input->infers_returns = input->retargets_calls && !input->uses_counters &&
                            !input->enter_hook.count && !log_note_of(job->image).notify;
}

/* False if it takes more depth. */
static bool plan_at_depth(const struct planning_job *job, enum depth depth, struct module_plan *out)
{
    CLEANUP(planner_input_free)
    struct planner_input input = {
        .watches = job->watches,
        .watch_count = job->watch_count,
        .first_id = job->first_id,
        .breakpoints = job->scope->breakpoints,
        .timed = job->scope->timed,
        .uses_counters = job->scope->counts_only,
        .stamps = job->scope->slow.count,
        .outlives_launcher = job->scope->outlives_launcher,
        .whole = depth == DEPTH_WHOLE,
    };
    if (depth != DEPTH_EXPORTS)
        add_all_functions(&input, job);
    else if (!add_exported_functions(&input, job))
        return false;
    if (job->in_scope && !input.count_only)
        input.syscall_watch = watches_on_syscalls();
    code_facts_add_layout(&input, job->image);
    if (depth != DEPTH_EXPORTS)
        code_facts_add_tables(&input, job->image, job->in_scope);
    if (depth != DEPTH_EXPORTS && !job->in_scope)
        planner_add_watched_bodies(&input);
    if (input.whole && (input.enter_hook.count || log_note_of(job->image).notify))
        leave_out_plumbing(&input, job->image);
    if (job->is_unwinder)
        unwinders_add_jumps(job->image, &input.landing_pads);
    else
        leave_landings_to_unwinder(&input, job);
    input.sparse = needs_few_probes(&input, job->image);
    choose_probes(&input, job);
    *out = find_or_make_plan(job, &input);
    if (input.whole && code_size(job->image) >= LARGE_CODE_SIZE)
        image_drop_pages(job->image);
    return input.whole || all_planted(job);
}

struct module_plan planning_run(const struct planning_job *job)
{
    struct module_plan plan = {.uses_ring_register =
                                   !job->in_scope && may_set_ring_register(job->image)};
    if (plan.uses_ring_register)
        return plan;
    if (!job->in_scope && !job->switches && !job->is_unwinder && !job->watch_count)
        return plan;
    enum depth depth = job->in_scope ? DEPTH_WHOLE : DEPTH_EXPORTS;
    if (!job->in_scope && !job->watch_count) {
        plan_at_depth(job, depth, &plan);
        return plan;
    }
    while (!plan_at_depth(job, depth++, &plan))
        module_plan_free(&plan);
    if (!job->in_scope) {
        free(TAKE(plan.verdicts));
        plan.uses_ring_register = false;
    }
    return plan;
}

bool planning_imports_switches(struct image *image)
{
    for (size_t i = 0; i < COUNT_OF(SWITCHERS); i++)
        if (image_imports(image, SWITCHERS[i]))
            return true;
    return false;
}

bool planning_defines_switches(struct image *image)
{
    struct image_name_iterator iterator = {0};
    for (struct image_name name; next_exported_function(image, &iterator, &name);)
        if (is_switcher(name.name))
            return true;
    return false;
}
