#include "arch/planner/hook_depth.h"

#include "arch/planner/hooks.h"
#include "arch/planner/sites.h"

/* Keeps the work for each landing small, however large its function. */
#define MAX_PATHS 512

struct path {
    link_addr address;
    int exits; /* Less the entries, since the landing. */
};

typedef ARRAY(struct path) path_array;

static void add_path(path_array *paths, struct path path)
{
    array_each(known, paths)
        if (known->address == path.address)
            return;
    array_push(paths, path);
}

/* Goes as far as the next jump or branch. Returns whether the function returns before that. */
static bool follow(const struct code *code, struct path *path, path_array *paths)
{
    const struct part *part = code_part_at(code, path->address);
    while (part_holds(part, path->address) && code_is_instruction(code, path->address)) {
        struct instruction instruction = code_instruction(code, part, path->address);
        enum flow flow = instruction.form.flow;
        enum event_kind kind;
        uint32_t id;
        bool is_hook = flow != FLOW_BRANCH && hooks_event_at(code, part, &instruction, &kind, &id);
        if (is_hook)
            path->exits += kind == EVENT_HOOK_EXIT ? 1 : -1;
        if (flow == FLOW_RETURN || (is_hook && !flow_is_call(flow)))
            return true;
        path->address = instruction.end;
        if (flow == FLOW_BRANCH)
            add_path(paths, *path);
        if (flow_is_direct_jump(flow) && code_in_function(code, part, instruction.target))
            add_path(paths, (struct path){instruction.target, path->exits});
        if (flow >= FLOW_BRANCH || (!is_hook && sites_never_returns(code, &instruction)))
            break;
    }
    return false;
}

static bool follows_setjmp(const struct code *code, const struct part *part, link_addr landing)
{
    struct instruction before;
    bool found = code_instruction_before(code, part, landing, &before);
    if (found && before.form.operation == OPERATION_END_BRANCH)
        found = code_instruction_before(code, part, before.address, &before);
    return found && flow_is_call(before.form.flow) &&
           code_calls_one_of(code, code->decoder, &before, &code->input->return_twice);
}

/* On the way from the landing to a return, the exit hook runs once more than the entry hook for
 * each call that is open. That holds on every path, so the first one found gives the depth. */
uint32_t hook_depth_at(const struct code *code, const struct part *part, link_addr landing)
{
    const struct part *owner = part->owner;
    if (!owner->logs_hooks || !owner->function->wanted ||
        (owner->role == ROLE_ORDINARY && !owner->entered))
        return LAND_DEPTH_UNKNOWN;
    /* Compilers do not inline a function that calls setjmp. */
    if (follows_setjmp(code, part, landing))
        return land_id_of_depth(owner->role != ROLE_ORDINARY);

    AUTO_ARRAY path_array paths = {0};
    array_push(&paths, (struct path){landing, 0});
    for (size_t i = 0; i < paths.count && i < MAX_PATHS; i++) {
        struct path path = paths.items[i];
        if (code_in_function(code, part, path.address) && follow(code, &path, &paths))
            return path.exits < 0 ? LAND_DEPTH_UNKNOWN : land_id_of_depth((uint32_t)path.exits);
    }
    return LAND_DEPTH_UNKNOWN;
}
