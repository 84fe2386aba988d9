#include "arch/aarch64/epilogue.h"

#include "arch/aarch64/encoding.h"
#include "base/memory.h"

#define MAX_INSTRUCTIONS 4096

struct untabled_reader *untabled_reader_new(void)
{
    return NEW(struct untabled_reader);
}

void untabled_reader_free(struct untabled_reader *reader)
{
    array_free(&reader->paths);
    array_free(&reader->targets);
    free(reader);
}

target_addr epilogue_slot_of(const struct instruction *access, struct stack_pointers pointers,
                             unsigned number)
{
    const struct form *form = &access->form;
    target_addr place = form->access_size == sizeof place ? stack_use_operand(access, pointers) : 0;
    return !place || form->first == number ? place
           : form->second == number        ? place + sizeof place
                                           : 0;
}

static target_addr load(const struct untabled_target *target, struct stored_word stored,
                        target_addr place)
{
    target_addr word = stored.value;
    return place == stored.place ||
                   (target && target->read(target->context, place, &word, sizeof word))
               ? word
               : 0;
}

static void apply(const struct untabled_target *target, struct path *path,
                  const struct instruction *step)
{
    struct path before = *path;
    target_addr link_slot = epilogue_slot_of(step, before.pointers, X30);
    target_addr pointer_slot = epilogue_slot_of(step, before.pointers, X29);
    stack_use_step(step, &path->pointers);
    if (form_writes(&step->form, X30))
        path->link = link_slot ? load(target, before.stored_link, link_slot) : 0;
    else if (link_slot)
        path->stored_link = (struct stored_word){link_slot, before.link};
    if (pointer_slot && form_writes(&step->form, X29))
        path->pointers.frame_pointer = load(target, before.stored_pointer, pointer_slot);
    else if (pointer_slot)
        path->stored_pointer = (struct stored_word){pointer_slot, before.pointers.frame_pointer};
}

static void add_path(struct untabled_reader *reader, struct path path, size_t offset)
{
    array_each(known, &reader->targets)
        if (*known == offset)
            return;
    path.offset = offset;
    array_push(&reader->targets, offset);
    array_push(&reader->paths, path);
}

void epilogue_start(struct untabled_reader *reader, struct code_position pc, struct path first)
{
    reader->code = pc;
    reader->paths.count = reader->targets.count = reader->instructions = 0;
    reader->is_partial = false;
    add_path(reader, first, pc.offset);
}

/* Returns whether the path ends in a return. */
static bool follow(struct untabled_reader *reader, const struct untabled_target *target,
                   struct path *path)
{
    for (struct instruction step;; path->offset = step.end) {
        if (path->offset >= reader->code.size || reader->code.size - path->offset < WORD_SIZE)
            return false;
        if (reader->instructions++ >= MAX_INSTRUCTIONS ||
            !decode_word(reader->code.bytes + path->offset, path->offset, &step) ||
            step.form.flow == FLOW_INDIRECT_JUMP) {
            reader->is_partial = true;
            return false;
        }
        enum flow flow = step.form.flow;
        apply(target, path, &step);
        if (flow_is_direct_jump(flow))
            add_path(reader, *path, step.target);
        if (!flow_runs_on(flow))
            return flow == FLOW_RETURN && step.form.source == X30;
    }
}

bool epilogue_next_return(struct untabled_reader *reader, const struct untabled_target *target,
                          struct path *out)
{
    while (reader->paths.count) {
        *out = reader->paths.items[--reader->paths.count];
        if (follow(reader, target, out))
            return true;
    }
    return false;
}
