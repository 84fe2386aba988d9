#include "launcher/target/continuation.h"

#include "base/kernel.h"
#include "launcher/target/vdso.h"

_Static_assert(CONTINUATION_CODE_SIZE <= VDSO_CONTINUATION - VDSO_INJECTION, "the code's room");

static bool is_at(struct space *space, target_addr address)
{
    uint8_t found[CONTINUATION_CODE_SIZE];
    return space_read(space, address, found, sizeof found) &&
           memcmp(found, continuation_code, sizeof found) == 0;
}

target_addr continuation_acquire(struct process *process)
{
    struct space *space = process->space;
    target_addr code = vdso_find_room(space, VDSO_CONTINUATION);
    if (code && !process->continuation_users) {
        /* Code that is there already stays for good: a thread that an earlier launcher left in it
         * may be running a signal handler, and come back. */
        if (is_at(space, code))
            process->continuation_users++;
        else if (!space_write(space, code, continuation_code, CONTINUATION_CODE_SIZE))
            return 0;
    }
    process->continuation_users += code != 0;
    return code;
}

void continuation_release(struct process *process)
{
    /* A vfork child counts its uses apart from its parent. */
    if (--process->continuation_users == 0 && process->space->users == 1)
        vdso_restore(process->space, VDSO_CONTINUATION, CONTINUATION_CODE_SIZE);
}

bool continuation_is_at_call(const struct space *space, target_addr pc)
{
    /* This runs for every sample, so the offset in the page is tried first. */
    target_addr offset = page_offset(pc + VDSO_CONTINUATION);
    return offset <= SYSCALL_SIZE && pc - offset == vdso_find_room(space, VDSO_CONTINUATION);
}

void continuation_show_origin(struct space *space, target_addr *pc, target_addr *sp)
{
    /* A call that an earlier launcher left in the code can have been cut again. Its frame is then
     * higher on the stack. */
    struct continuation_frame frame;
    for (target_addr lower = 0; *sp > lower && continuation_is_at_call(space, *pc) &&
                                space_read(space, *sp, &frame, sizeof frame);) {
        lower = *sp;
        continuation_frame_origin(&frame, pc, sp);
    }
}
