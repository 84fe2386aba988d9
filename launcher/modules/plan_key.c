#include "launcher/modules/plan_key.h"

#include <link.h>

/* Padding that differed from run to run would only cost the planning that was to be saved. */
#if __has_builtin(__builtin_clear_padding)
#define clear_padding(object) __builtin_clear_padding(object)
#else
#define clear_padding(object) (void)(object)
#endif

/* The size goes in too, so that no two series of spans give the same bytes. */
static void add(XXH3_state_t *key, const void *bytes, size_t size)
{
    XXH3_128bits_update(key, &size, sizeof size);
    if (size)
        XXH3_128bits_update(key, bytes, size);
}

static const void *loaded_at(const struct dl_phdr_info *object, const ElfW(Phdr) * segment)
{
    return (const void *)(object->dlpi_addr + segment->p_vaddr); // NOLINT(*-no-int-to-ptr)
}

static bool holds_build_id(const struct dl_phdr_info *object, const ElfW(Phdr) * segment)
{
    static const struct {
        ElfW(Word) type;
        char owner[sizeof ELF_NOTE_GNU];
    } MARK = {NT_GNU_BUILD_ID, ELF_NOTE_GNU};
    return segment->p_type == PT_NOTE &&
           memmem(loaded_at(object, segment), segment->p_filesz, &MARK, sizeof MARK);
}

/* Libraries count, since capstone and libdw have a say in a plan. An object that the linker gave no
 * build id is known by its code and constants. */
static int add_own_object(struct dl_phdr_info *object, size_t size, void *key)
{
    (void)size;
    const ElfW(Phdr) *first = object->dlpi_phdr, *end = first + object->dlpi_phnum, *segment;
    for (segment = first; segment < end; segment++)
        if (holds_build_id(object, segment)) {
            add(key, loaded_at(object, segment), segment->p_filesz);
            return 0;
        }
    for (segment = first; segment < end; segment++)
        if (segment->p_type == PT_LOAD && (segment->p_flags & (PF_R | PF_W)) == PF_R)
            add(key, loaded_at(object, segment), segment->p_filesz);
    return 0;
}

XXH128_hash_t plan_key_of(struct planner_input *input, struct image_digest contents)
{
    XXH3_state_t key;
    XXH3_128bits_reset(&key);
    dl_iterate_phdr(add_own_object, &key);
    add(&key, &contents, sizeof contents);

    /* Each member that points elsewhere is hashed by what it points to, and then emptied in this
     * copy. What remains of the copy is the options, whichever there are. */
    struct planner_input rest = *input;
#define TAKE_ARRAY(array)                                                                          \
    do {                                                                                           \
        array_each(item, array)                                                                    \
            clear_padding(item);                                                                   \
        add(&key, (array)->items, (array)->count * sizeof *(array)->items);                        \
        memset(array, 0, sizeof *(array));                                                         \
    } while (0)
    PLANNER_INPUT_ARRAYS(TAKE_ARRAY, &rest);

    array_each(segment, &input->segments) {
        uint64_t facts[] = {segment->address, segment->size, segment->executable,
                            segment->writable};
        add(&key, facts, sizeof facts);
    }
    array_each(range, &input->fixed) {
        add(&key, (link_addr[]){range->start, range->end}, 2 * sizeof(link_addr));
        add(&key, range->reason, range->reason ? strlen(range->reason) + 1 : 0);
    }
    for (size_t i = 0; i < input->watch_count; i++) {
        struct watch watch = input->watches[i];
        watch.planted = false;
        clear_padding(&watch);
        add(&key, &watch, sizeof watch);
    }
    const struct syscall_watch *calls = &input->syscall_watch;
    add(&key, calls->numbers, calls->count * sizeof *calls->numbers);

    memset(&rest.segments, 0, sizeof rest.segments);
    memset(&rest.fixed, 0, sizeof rest.fixed);
    rest.watches = NULL;
    rest.syscall_watch.numbers = NULL;
    rest.has_frame = NULL;
    rest.context = NULL;
    clear_padding(&rest);
    add(&key, &rest, sizeof rest);
    return XXH3_128bits_digest(&key);
}
