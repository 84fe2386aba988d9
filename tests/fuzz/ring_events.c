/* Fuzzes the replay of ring events. The ids are those of a small real program. The first byte picks
 * the options. Each later pair of bytes is a word: near enough to the others to mean something, or
 * with a first byte of 255, the next eight bytes as they are. */
#include <fcntl.h>

#include "base/cursor.h"
#include "launcher/features/heap/allocator_calls.h"

#define STACK UINT64_C(0x7ffc00001000)

/* An event that is cut off is read on into the slack behind it. */
#define SLACK_WORDS 33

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

/* What the shadow stacks of one input share. */
struct world {
    struct replay *replay;
    struct replay_space *space;
    struct kinds *kinds; /* NULL unless the heap is followed. */
};

static struct shadow_stack *start_thread(const struct world *world, target_addr stack)
{
    struct shadow_stack *shadow = shadow_create(world->replay, world->space, 0, stack);
    if (world->kinds)
        allocator_calls_follow(shadow, world->kinds);
    return shadow;
}

/* Between stretches of events, the launcher tells the shadow stack of what it has seen itself. */
static void intervene(struct shadow_stack **shadow, const struct world *world, uint64_t word)
{
    target_addr frame = STACK + EVENT_STACK_BIAS - (word >> 3 & 31) * 8;
    if (word % 8 == 0) {
        shadow_enter_handler(*shadow, frame, word & 256 ? frame - 64 : 0);
    } else if (word % 8 == 1) {
        shadow_leave_handler(*shadow, frame);
    } else if (word % 8 == 2) {
        shadow_forget_addresses(*shadow);
    } else if (word % 8 == 3) {
        struct shadow_stack *child = start_thread(world, 0);
        shadow_inherit(child, *shadow, word);
        shadow_finish(*shadow, word);
        *shadow = child;
    } else if (word % 8 == 4) {
        shadow_checkpoint(*shadow);
    }
}

static void replay_words(const struct world *world, const word_array *words, size_t stretch)
{
    struct shadow_stack *shadow = start_thread(world, STACK);
    const uint64_t *at = words->items, *end = at + words->count - SLACK_WORDS;
    while (at < end) {
        uint64_t waits_for;
        at = shadow_replay(shadow, at, (size_t)(end - at) > stretch ? at + stretch : end,
                           NO_SEQUENCE, &waits_for);
        intervene(&shadow, world, *at++);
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
    modules_plan(&modules, module, (struct module_company){0});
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
    struct recording_writer *writer = modules->writer;
    static struct replay replay; /* Its arcs are numbered as in the shared recording. */
    replay = (struct replay){
        modules, writer, replay.arcs, replay.arc_callees, .timed = options & 1, .probe_cost = 100};
    struct code_map code = {.modules = modules};
    struct source_lines lines = {0};
    struct bounded_tree stacks = {.tree.out = {modules, writer, &lines}};
    struct named_allocator pool = {(char[]){"resize"}, {.block = 1, .size = 2}};
    named_allocator_list named = {&pool, 1, 1};
    modules->reserved_watch_ids = 0;
    struct allocators allocators = allocators_create(modules, &named);
    allocators.first_id = 0;
    struct kinds kinds = kinds_create(&allocators, &stacks, &code, 0);
    struct world world = {&replay, replay_space_create(&code), options & 2 ? &kinds : NULL};
    replay_words(&world, &words, (options >> 2) * 4 + 4);

    replay_space_free(world.space);
    kinds_finish(&kinds);
    allocators_finish(&allocators);
    stack_tree_clear(&stacks.tree);
    source_lines_write(&lines, modules, writer);
    recording_checkpoint(writer, &(struct run_record){.command = "", .host = ""});
    return 0;
}
