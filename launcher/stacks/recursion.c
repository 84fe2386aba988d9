#include "launcher/stacks/recursion.h"

#include "base/hash.h"

struct visit {
    target_addr pc;
    size_t kept_at; /* Its last place among the kept frames, counted from the root. */
    UT_hash_handle hh;
};

void recursion_fold(unwind_frames *frames)
{
    if (frames->count <= RECURSION_KEPT_DEPTH)
        return;
    struct visit *visits = NULL, *visit;
    struct unwind_frame *root = array_last(frames);
    size_t kept = 0, last_new = 0;
    for (size_t depth = 0; depth < frames->count; depth++) {
        struct unwind_frame frame = *(root - depth);
        HASH_FIND(hh, visits, &frame.pc, sizeof frame.pc, visit);
        if (!visit) {
            visit = NEW(struct visit);
            visit->pc = frame.pc;
            HASH_ADD(hh, visits, pc, sizeof visit->pc, visit);
            last_new = kept;
        } else if (visit->kept_at > last_new && visit->kept_at < kept &&
                   (root - visit->kept_at)->pc == frame.pc) {
            kept = visit->kept_at;
        }
        visit->kept_at = kept;
        *(root - kept++) = frame;
    }
    HASH_RELEASE(visits, free);
    memmove(frames->items, root + 1 - kept, kept * sizeof *root);
    frames->count = kept;
}
