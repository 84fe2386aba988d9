#include "launcher/features/sampling/mutex.h"

#include <elf.h>
#include <fnmatch.h>
#include <linux/futex.h>

/* The start of glibc's struct __pthread_mutex_s on 64-bit machines (bits/struct_mutex.h). */
struct glibc_mutex {
    int32_t lock;
    uint32_t count;
    int32_t owner;
    uint32_t users;
    int32_t kind;
};

/* The bit of `kind` that says that other processes may use the mutex. */
#define KIND_SHARED 128

/* The locking function is no further than this from the system call. */
#define LOCKING_FRAMES 3

/* For address 0, whether the module is glibc's. For any other, the global there. */
struct module_answer {
    struct module_question {
        const struct module *module;
        link_addr address;
    } key;
    bool is_glibc;
    char *symbol;
    uint64_t offset;
    UT_hash_handle hh;
};

/* Before glibc 2.34, mutexes were in a library of their own. */
static bool is_glibc(struct image *image)
{
    const char *name = image_dynamic_string(image, DT_SONAME, 0);
    return name ? !strcmp(name, "libc.so.6") || !strcmp(name, "libpthread.so.0")
                : image_symbol(image, "__lll_lock_wait_private") != 0;
}

static void find_global(struct image *image, struct module_answer *answer)
{
    struct image_name_iterator names = {0};
    for (struct image_name name; image_next_name(image, &names, &name);)
        if (name.type == STT_OBJECT && name.address && *name.name &&
            answer->key.address - name.address < name.size) {
            answer->symbol = memory_format("%s", name.name);
            answer->offset = answer->key.address - name.address;
            return;
        }
}

static const struct module_answer *ask(struct mutex_finder *finder, const struct module *module,
                                       link_addr address)
{
    struct module_question key = {module, address};
    struct module_answer *answer;
    HASH_FIND(hh, finder->answers, &key, sizeof key, answer);
    if (answer)
        return answer;
    answer = NEW(struct module_answer);
    answer->key = key;
    if (address)
        find_global(module->image, answer);
    else
        answer->is_glibc = is_glibc(module->image);
    HASH_ADD(hh, finder->answers, key, sizeof key, answer);
    return answer;
}

static bool locks_mutex(struct image *image, link_addr address)
{
    uint32_t index = image_function_at(image, address);
    size_t count;
    const char *symbol = index == NO_INDEX ? NULL : image_functions(image, &count)[index].symbol;
    return symbol && !fnmatch("*pthread_mutex_*lock*", symbol, 0) && !strstr(symbol, "unlock");
}

/* Memory alone cannot tell a mutex from a condition variable or a semaphore, so the stack must. */
bool mutex_is_awaited(struct mutex_finder *finder, const struct code_map *code,
                      const unwind_frames *frames, const uint64_t *arguments)
{
    /* A held mutex is never 0. On a deadlock, glibc parks the thread on a word that is. */
    int command = (int)arguments[1] & FUTEX_CMD_MASK;
    if ((command == FUTEX_WAIT || command == FUTEX_WAIT_BITSET) && !(uint32_t)arguments[2])
        return false;
    for (size_t i = 0; i < frames->count && i < LOCKING_FRAMES; i++) {
        target_addr address = unwind_frame_address(&frames->items[i]);
        const struct mapping *mapping = code_map_find(code, address);
        if (frames->items[i].signal_frame || !mapping || !mapping->module ||
            !ask(finder, mapping->module, 0)->is_glibc)
            return false;
        if (locks_mutex(mapping->module->image, address - mapping->bias))
            return true;
    }
    return false;
}

const char *mutex_symbol(struct mutex_finder *finder, const struct code_map *code,
                         target_addr mutex, uint64_t *offset)
{
    *offset = 0;
    array_each(mapping, &code->mappings) {
        size_t count = 0;
        const struct image_segment *segments =
            mapping->module ? image_segments(mapping->module->image, &count) : NULL;
        link_addr address = mutex - mapping->bias;
        for (size_t i = 0; i < count; i++)
            if (segments[i].writable && address - segments[i].address < segments[i].memory_size) {
                const struct module_answer *answer = ask(finder, mapping->module, address);
                *offset = answer->offset;
                return answer->symbol;
            }
    }
    return NULL;
}

/* The id in a shared mutex may be from another pid namespace, where it means another thread. */
tid_t mutex_holder(const struct space *space, target_addr mutex)
{
    struct glibc_mutex seen;
    bool is_held = space_read(space, mutex, &seen, sizeof seen) && seen.lock;
    return is_held && !(seen.kind & KIND_SHARED) ? seen.owner : 0;
}

static void free_answer(struct module_answer *answer)
{
    free(answer->symbol);
    free(answer);
}

void mutex_finder_free(struct mutex_finder *finder)
{
    HASH_RELEASE(finder->answers, free_answer);
}
