#include "symbols/unwind_ptrace.h"

#include <libunwind-ptrace.h>

#include "base/memory.h"
#include "symbols/image_private.h"

/* Each frame costs several system calls while the thread stands still. */
#define MAX_FRAMES 1000

struct ptrace_unwinder {
    unw_addr_space_t space;
    const struct image *checked; /* The last image that was found at its path. */
};

/* Told that there is no table, libunwind guesses by the frame pointer. Any other error stops it. */
static int find_table_or_fail(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info,
                              int need_unwind_info, void *thread)
{
    int status = _UPT_find_proc_info(space, pc, info, need_unwind_info, thread);
    return status == -UNW_ENOINFO ? -UNW_EINVAL : status;
}

struct ptrace_unwinder *ptrace_unwinder_create(void)
{
    unw_accessors_t accessors = _UPT_accessors;
    accessors.find_proc_info = find_table_or_fail;
    struct ptrace_unwinder *unwinder = NEW(struct ptrace_unwinder);
    unwinder->space = unw_create_addr_space(&accessors, 0);
    if (unwinder->space)
        unw_set_caching_policy(unwinder->space, UNW_CACHE_GLOBAL);
    return unwinder;
}

void ptrace_unwinder_free(struct ptrace_unwinder *unwinder)
{
    if (unwinder && unwinder->space)
        unw_destroy_addr_space(unwinder->space);
    free(unwinder);
}

/* libunwind opens a module by its path, and believes whatever it finds there. */
static bool is_at_its_path(struct ptrace_unwinder *unwinder, const struct image *image)
{
    if (image == unwinder->checked)
        return true;
    AUTO_CLOSE int fd = image_open_origin(image);
    unwinder->checked = fd >= 0 ? image : NULL;
    return fd >= 0;
}

static bool walk(struct ptrace_unwinder *unwinder, unw_cursor_t *cursor,
                 const struct unwind_target *target, unwind_frames *frames)
{
    for (bool interrupted = true; frames->count < MAX_FRAMES;) {
        struct unwind_frame frame = {.interrupted = interrupted};
        struct unwind_code code;
        if (unw_get_reg(cursor, UNW_REG_IP, &frame.pc) < 0 ||
            !target->find_code(target->context, unwind_frame_address(&frame), &code) ||
            !code.image || !code.image->eh_frame_header)
            return false;
        link_addr address = unwind_frame_address(&frame) - code.bias;
        const struct fde *fde = eh_frame_fde_at(code.image, address);
        if (!fde || !is_at_its_path(unwinder, code.image))
            return false;
        /* unw_is_signal_frame means this frame on some machines, and the one before on others. */
        interrupted = frame.signal_frame = fde->signal_frame;
        frame.interrupted |= frame.signal_frame;
        array_push(frames, frame);
        int status = unw_step(cursor);
        if (status == 0)
            return cfi_frame_at(code.image, fde, address) == CFI_FRAME_OUTERMOST;
        if (status < 0 || unw_get_reg(cursor, UNW_REG_SP, &array_last(frames)->cfa) < 0)
            return false;
    }
    return false;
}

bool unwind_ptrace(struct ptrace_unwinder *unwinder, tid_t tid, const struct unwind_target *target,
                   unwind_frames *frames)
{
    frames->count = 0;
    void *thread = unwinder->space ? _UPT_create(tid) : NULL;
    if (!thread)
        return false;
    unw_cursor_t cursor;
    bool is_whole = unw_init_remote(&cursor, unwinder->space, thread) == 0 &&
                    walk(unwinder, &cursor, target, frames);
    _UPT_destroy(thread);
    return is_whole;
}
