#include "launcher/counting/caller_rules.h"

#include "symbols/unwind.h"

/* Less than this between two probed functions is taken for padding, which keeps the map short. */
#define SHORTEST_GAP 16

/* Every PLT entry starts at a multiple of this. */
#define PLT_ALIGNMENT 8

static void add_plt(rule_list *ranges, struct image *image, const struct image_function *plt,
                    target_addr bias)
{
    for (link_addr at = plt->address; at < plt->address + plt->size; at += PLT_ALIGNMENT) {
        size_t size;
        const uint8_t *code = image_bytes_at(image, at, &size);
        link_addr slot = code ? counters_linkage_slot(code, size, at) : 0;
        if (!slot || (slot + bias) & RULE_KIND_MASK)
            continue;
        array_push(ranges, (struct rule_range){at + bias, (slot + bias) | RULE_LINKAGE});
        array_push(ranges, (struct rule_range){at + bias + 1, RULE_ASK});
    }
}

static void add_function(rule_list *ranges, target_addr start, target_addr end)
{
    const struct rule_range *last = ranges->count ? array_last(ranges) : NULL;
    if (last && last[-1].rule == RULE_PROBED && start - last->start < SHORTEST_GAP)
        ranges->count--;
    else
        array_push(ranges, (struct rule_range){start, RULE_PROBED});
    array_push(ranges, (struct rule_range){end, RULE_ASK});
}

void caller_rules_add_module(struct caller_map *map, const struct module *module, target_addr bias)
{
    AUTO_ARRAY rule_list ranges = {0};
    size_t count;
    const struct image_function *functions = image_functions(module->image, &count);
    for (const struct image_function *part = functions; part < functions + count; part++) {
        target_addr start = part->address + bias;
        if (module_is_probed(module, part->parent))
            add_function(&ranges, start, start + part->size);
        else if (part->fragment && image_in_plt(module->image, part->address))
            add_plt(&ranges, module->image, part, bias);
        else if (ranges.count && array_last(&ranges)[-1].rule == RULE_PROBED)
            array_push(&ranges, (struct rule_range){start, RULE_ASK}); /* It is no padding. */
    }
    if (ranges.count)
        caller_map_set(map, ranges.items, ranges.count, array_last(&ranges)->start + 1);
}

/* The stack of a thread, for the unwinder. */
struct stack_view {
    struct code_map *code;
    /* If not 0, only the word here is read. Any other is given its own address as its value, which
     * shows where a register was restored from. */
    target_addr only_word;
    ARRAY(target_addr) words_read;
};

static bool read_stack(void *context, target_addr address, void *out, size_t size)
{
    struct stack_view *view = context;
    if (!view->only_word && size == sizeof address)
        array_push(&view->words_read, address);
    if (!view->only_word || address == view->only_word || size != sizeof address)
        return space_read(view->code->space, address, out, size);
    memcpy(out, &address, size);
    return true;
}

static bool find_code(void *context, target_addr address, struct unwind_code *out)
{
    const struct mapping *mapping = code_map_find(((struct stack_view *)context)->code, address);
    if (mapping)
        *out = (struct unwind_code){mapping->module ? mapping->module->image : NULL, mapping->bias};
    return mapping;
}

static enum unwind_outcome step(struct unwinder *unwinder, struct stack_view *view,
                                struct frame_registers *registers)
{
    return unwind_step(unwinder, &(struct unwind_target){view, read_stack, .find_code = find_code},
                       registers);
}

/* Whether the step may have taken the caller's PC from this word. */
static bool may_be_return_slot(struct code_map *code, const struct frame_registers *caller,
                               target_addr address)
{
    target_addr word;
    if (CALL_STACK_BYTES)
        return address == frame_sp(caller) - CALL_STACK_BYTES;
    return space_read(code->space, address, &word, sizeof word) &&
           machine_return_address(word) == frame_pc(caller);
}

/* Repeats the step from `callee` to `caller`, for a rule that counts from the register `base`. 0 if
 * the step needs another. */
static uint64_t rule_by(struct unwinder *unwinder, struct stack_view view, unsigned base,
                        const struct frame_registers *callee, const struct frame_registers *caller)
{
    struct frame_registers repeated = frame_registers_at(frame_pc(callee), frame_sp(callee));
    target_addr from = callee->values[base], end = frame_sp(caller);
    frame_set(&repeated, base, from);
    if (step(unwinder, &view, &repeated) != UNWIND_CALLER || frame_sp(&repeated) != end)
        return 0;
    int64_t saved_at = frame_knows(&repeated, DWARF_FRAME_POINTER)
                           ? (int64_t)(repeated.values[DWARF_FRAME_POINTER] - end)
                           : 0;
    uint64_t return_depth = (end - view.only_word) / sizeof(target_addr) - 1;
    if (frame_pc(&repeated) != frame_pc(caller) || saved_at < INT16_MIN ||
        (saved_at && saved_at > -(int64_t)sizeof(target_addr)) ||
        return_depth >> RULE_RETURN_BITS || end - from > WALK_MAX_FRAME_SIZE)
        return RULE_UNKNOWN;
    return rule_of_frame(base == DWARF_STACK_POINTER ? RULE_BY_STACK_POINTER
                                                     : RULE_BY_FRAME_POINTER,
                         (uint32_t)(end - from), (int16_t)saved_at, (uint32_t)return_depth);
}

/* Has the unwinder step over the frame, and puts what it did in the form of a rule. If the step can
 * be repeated without the frame pointer, the frame has a fixed size. */
static uint64_t learn_frame(struct unwinder *unwinder, struct code_map *code,
                            struct frame_registers *registers)
{
    const struct frame_registers callee = *registers;
    struct stack_view whole = {.code = code};
    enum unwind_outcome outcome = step(unwinder, &whole, registers);
    AUTO_ARRAY __typeof__(whole.words_read) words_read = whole.words_read;
    if (outcome == UNWIND_ROOT)
        return RULE_ROOT;
    target_addr sp = frame_sp(&callee), end = frame_sp(registers);
    if (outcome != UNWIND_CALLER || !frame_knows(registers, DWARF_FRAME_POINTER) || end <= sp ||
        end - sp > WALK_MAX_FRAME_SIZE)
        return RULE_UNKNOWN;
    array_each(address, &words_read) {
        if (!may_be_return_slot(code, registers, *address))
            continue;
        struct stack_view view = {code, .only_word = *address};
        uint64_t rule = rule_by(unwinder, view, DWARF_STACK_POINTER, &callee, registers)
                            ?: rule_by(unwinder, view, DWARF_FRAME_POINTER, &callee, registers);
        if ((rule & RULE_KIND_MASK) >= RULE_BY_STACK_POINTER)
            return rule;
    }
    return RULE_UNKNOWN;
}

/* What the module's plan says of the code at `address`, or RULE_ASK. Code with no probes may still
 * hold inlined functions that are counted, and which of those is running cannot be told. */
static uint64_t rule_by_plan(const struct module *module, link_addr address)
{
    uint32_t part = module->plan.verdicts ? image_function_at(module->image, address) : NO_INDEX;
    if (part == NO_INDEX)
        return RULE_ASK;
    size_t count;
    uint32_t function = image_functions(module->image, &count)[part].parent;
    if (module_is_probed(module, function))
        return RULE_PROBED;
    return module->plan.verdicts[function].has_inlined_hooks ? RULE_UNKNOWN : RULE_ASK;
}

static const struct mapping *find_mapping(struct code_map *code, tid_t tid, target_addr address)
{
    if (!code_map_find(code, address))
        code_map_refresh(code, tid);
    return code_map_find(code, address);
}

/* Code that is generated at run time has no tables, and a guess could make the thread fault. */
static uint64_t learn(struct unwinder *unwinder, struct caller_map *map, struct code_map *code,
                      tid_t tid, struct frame_registers *registers)
{
    target_addr address = frame_pc(registers) - 1, end = address + 1;
    const struct mapping *mapping = find_mapping(code, tid, address);
    struct rule_range range = {address, frame_pc(registers) ? RULE_NO_CODE : RULE_ROOT};
    if (mapping && !mapping->module) {
        range = (struct rule_range){mapping->start, RULE_UNKNOWN};
        end = mapping->end;
    } else if (mapping) {
        range.rule = rule_by_plan(mapping->module, address - mapping->bias)
                         ?: learn_frame(unwinder, code, registers);
    }
    /* The table of hand-written code may be wrong. Its rule would lead to data, and the runtime
     * would ask about each new value of that. */
    target_addr returns_to = frame_pc(registers);
    if ((range.rule & RULE_KIND_MASK) >= RULE_BY_STACK_POINTER && returns_to &&
        !find_mapping(code, tid, returns_to - 1))
        range.rule = RULE_UNKNOWN;
    caller_map_set(map, &range, 1, end);
    return range.rule;
}

uint64_t caller_rules_learn(struct caller_map *map, struct code_map *code, tid_t tid,
                            target_addr pc, target_addr sp, target_addr frame)
{
    uint64_t first = caller_map_rule(map, pc - 1);
    if (first != RULE_ASK)
        return first;

    struct frame_registers registers = frame_registers_at(pc, sp);
    frame_set(&registers, DWARF_FRAME_POINTER, frame);
    struct unwinder *unwinder = unwinder_create();
    uint64_t rule = first = learn(unwinder, map, code, tid, &registers);
    for (unsigned frames = 1; frames < WALK_MAX_FRAMES; frames++) {
        if ((rule & RULE_KIND_MASK) < RULE_BY_STACK_POINTER ||
            caller_map_rule(map, frame_pc(&registers) - 1) != RULE_ASK)
            break;
        /* The runtime follows no other register. */
        frame = registers.values[DWARF_FRAME_POINTER];
        registers = frame_registers_at(frame_pc(&registers), frame_sp(&registers));
        frame_set(&registers, DWARF_FRAME_POINTER, frame);
        rule = learn(unwinder, map, code, tid, &registers);
    }
    unwinder_free(unwinder);
    return first;
}

uint64_t caller_rules_learn_page(struct caller_map *map, struct code_map *code, tid_t tid,
                                 target_addr page)
{
    /* A stack may be executable, but it is no part of a module, whose rules must stay. */
    const struct mapping *mapping = code_map_find(code, page);
    if ((mapping && mapping->module) || !space_lets_program_read(code->space, tid, page))
        return RULE_UNKNOWN;
    caller_map_set(map, &(struct rule_range){page, RULE_READABLE}, 1, page + WALK_PAGE_SIZE);
    return RULE_READABLE;
}
