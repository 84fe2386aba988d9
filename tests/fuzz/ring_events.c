/* Fuzzes the replay of ring events. The ids are those of a small real program. The first byte picks
 * the options. Each later pair of bytes is a word: near enough to the others to mean something, or
 * with a first byte of 255, the next eight bytes as they are. */
#include <fcntl.h>

#include "base/cursor.h"
#include "launcher/features/heap/frame_tree.h"
#include "launcher/features/heap/heap.h"
#include "launcher/features/sampling/sampler.h"
#include "launcher/replay/replay.h"

#define STACK UINT64_C(0x7ffc00001000)

/* An event that is cut off is read on into the slack behind it. */
#define SLACK_WORDS 8

typedef ARRAY(uint64_t) word_array;

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static uint64_t read_word(struct cursor *input)
{
    uint64_t first = cursor_unsigned(input, 1);
    if (first == UINT8_MAX)
        return cursor_unsigned(input, sizeof(uint64_t));
    uint64_t second = cursor_unsigned(input, 1), stack = STACK - (second & 63) * 8;
    if (second >> 6 == 3)
        return stack;
    return second >> 6 == 2 ? first : stack << 32 | first;
}

/* Between stretches of events, the launcher tells the shadow stack of what it has seen itself. */
static void intervene(struct shadow_stack **shadow, struct replay *replay, struct space *space,
                      uint64_t word)
{
    target_addr frame = STACK + EVENT_STACK_BIAS - (word >> 3 & 31) * 8;
    if (word % 8 == 0) {
        shadow_enter_handler(*shadow, frame, word & 256 ? frame - 64 : 0);
    } else if (word % 8 == 1) {
        shadow_leave_handler(*shadow, frame);
    } else if (word % 8 == 2) {
        shadow_forget_addresses(*shadow);
    } else if (word % 8 == 3) {
        struct shadow_stack *child = shadow_create(replay, space, 0, 0);
        shadow_inherit(child, *shadow, word);
        shadow_finish(*shadow, word);
        *shadow = child;
    } else if (word % 8 == 4) {
        shadow_checkpoint(*shadow);
    }
}

static void replay_words(struct replay *replay, struct space *space, const word_array *words,
                         size_t stretch)
{
    struct shadow_stack *shadow = shadow_create(replay, space, 0, STACK);
    const uint64_t *at = words->items, *end = at + words->count - SLACK_WORDS;
    while (at < end) {
        uint64_t waits_for;
        at = shadow_replay(shadow, at, (size_t)(end - at) > stretch ? at + stretch : end,
                           NO_SEQUENCE, &waits_for);
        intervene(&shadow, replay, space, *at++);
    }
    shadow_finish(shadow, 0);
}

/* Planning takes a hundred times as long as a replay, so all runs share it and its recording. */
static struct modules *planned_program(void)
{
    static struct scope scope;
    static struct modules modules = {.scope = &scope};
    if (modules.writer)
        return &modules;
    modules.writer = recording_create(open("/dev/null", O_WRONLY), "/dev/null");
    struct module *module = modules_open(&modules, open("/bin/true", O_RDONLY), "true");
    module->is_executable = true;
    modules_plan(&modules, module, false);
    recording_add_process(modules.writer, &(struct process_record){.command = ""});
    recording_add_thread(modules.writer, &(struct thread_record){.name = ""});
    return &modules;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
    struct cursor input = cursor_over(data, size);
    uint64_t options = cursor_unsigned(&input, 1);
    AUTO_ARRAY word_array words = {0};
    while (cursor_left(&input))
        array_push(&words, read_word(&input));
    memset(array_extend(&words, SLACK_WORDS), 0, SLACK_WORDS * sizeof *words.items);

    struct modules *modules = planned_program();
    modules->scope->heap = options & 2;
    struct sampler *sampler = sampler_create(modules, 0, false);
    static struct replay replay; /* Its arcs are numbered as in the shared recording. */
    replay = (struct replay){modules, replay.arcs, replay.arc_callees, .timed = options & 1,
                             .probe_cost = 100};
    struct space *space = space_open(modules, 0);
    if (modules->scope->heap) {
        replay.heap_frames = frame_tree_create(modules, sampler);
        space->heap = heap_create(modules->writer, 0);
    }
    replay_words(&replay, space, &words, (options >> 2) * 4 + 4);

    space_release(space);
    sampler_finish(sampler);
    recording_checkpoint(modules->writer, &(struct run_record){.command = "", .host = ""});
    if (replay.heap_frames)
        frame_tree_free(replay.heap_frames);
    return 0;
}
