#include "launcher/replay/call_paths.h"

#include "launcher/replay/shadow_stack_private.h"

/* Instrumented code reports its inlined functions too. In a path, source lines show those. */
static bool is_inlined(const struct frame *frame)
{
    return frame->tag & FRAME_HOOKED && !frame->outermost;
}

static const struct frame *host_of(const struct frame *frame)
{
    while (is_inlined(frame))
        frame--;
    return frame;
}

/* The path that leads to `frame`, given the one that leads to the frame before it. */
static uint32_t next_path(uint32_t path, const struct frame *frame, call_path_namer *name,
                          void *context)
{
    if (is_inlined(frame))
        return path;
    const struct frame *caller = host_of(frame - 1);
    if (!frame_is_function(frame) || !frame_is_function(caller))
        return CALL_PATH_EMPTY;
    /* A tail call has its caller's return address. */
    return name(context, (struct caller){path, frame_plain_tag(caller)},
                frame->stack == caller->stack ? 0 : frame->site);
}

/* A call writes its frame anew, so a frame that still has its mark has kept all its callers. */
static uint32_t path_at(struct shadow_stack *shadow, size_t depth, call_path_namer *name,
                        void *context)
{
    struct frame *frames = shadow->frames.items;
    array_reserve(&shadow->paths, depth + 1);
    size_t known = depth;
    while (known && !(frames[known].token & TOKEN_HAS_PATH))
        known--;
    uint32_t path = known ? shadow->paths.items[known] : CALL_PATH_EMPTY;
    while (known++ < depth) {
        path = shadow->paths.items[known] = next_path(path, &frames[known], name, context);
        frames[known].token |= TOKEN_HAS_PATH;
    }
    return path;
}

/* Passes over the watched function's own frames, and those that have returned without an event. */
static const struct frame *calling_frame(const struct shadow_stack *shadow, uint32_t stack,
                                         target_addr returns_to)
{
    const struct frame *frame = shadow->at.top;
    while (frame_is_function(frame) && stack_distance(frame->stack, stack) <= 0)
        frame--;
    uint32_t id =
        frame->tag & FRAME_UNSURE ? shadow_probed_id_at(shadow, returns_to - 1) : NO_INDEX;
    while (id != NO_INDEX && frame->tag & FRAME_UNSURE && event_id_of(frame->tag) != id)
        frame--;
    return host_of(frame);
}

struct caller call_paths_find_caller(struct shadow_stack *shadow, uint32_t stack,
                                     target_addr returns_to, call_path_namer *name, void *context)
{
    const struct frame *frame = calling_frame(shadow, stack, returns_to);
    return (struct caller){path_at(shadow, (size_t)(frame - shadow->frames.items), name, context),
                           frame_plain_tag(frame)};
}

uint32_t call_paths_function_record(struct shadow_stack *shadow, struct caller caller)
{
    return caller.tag & FRAME_BARRIER ? NO_INDEX : shadow_function_record(shadow, caller.tag);
}
