#include "launcher/probes/pending_change.h"

#include "launcher/probes/probed_space.h"

bool pending_change_set(struct probed_space *space, enum change_kind kind)
{
    if (kind == CHANGE_NONE || space->change.kind == CHANGE_DETACH)
        return false;
    space->change.kind = kind;
    space->prober->has_pending_changes = true;
    return true;
}

void pending_change_give_up(struct probed_space *space, enum change_kind kind, const char *format,
                            ...)
{
    if (!pending_change_set(space, kind))
        return;
    va_list arguments;
    va_start(arguments, format);
    AUTO_FREE char *why = memory_vformat(format, arguments);
    va_end(arguments);
    recording_mark_incomplete(space->prober->writer, why);
}

enum change_kind pending_change_take(struct probed_space *space)
{
    enum change_kind kind = space->change.kind;
    space->change.kind = CHANGE_NONE;
    return kind;
}
