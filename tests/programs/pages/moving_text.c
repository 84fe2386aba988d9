/* Moves, replaces or drops some pages of its own code, in the way that argv[1] names. With a second
 * argument, it waits for its tracer to leave at the worst moment. */
#include "machine.h"
#include "traced.h"

#include <fcntl.h>
#include <link.h>

long triple(long value);
long last_on_page(void);
long answer(void);
void spin(long rounds);
extern char moving_start[], moving_end[], last_page[];
extern const ElfW(Ehdr) __ehdr_start; // NOLINT(bugprone-reserved-identifier)

enum {
    ROUNDS = 1000,
    DATA = PROT_READ | PROT_WRITE,
    CODE = PROT_READ | PROT_EXEC,
    FRESH = MAP_PRIVATE | MAP_ANONYMOUS,
};

static char *start;
static size_t size;
static bool awaits_detach;

/* Passes an address through text, where no analysis of the code can follow it. */
static char *hidden(uintptr_t address)
{
    char text[32];
    snprintf(text, sizeof(text), "%lx", address);
    return (char *)strtoul(text, NULL, 16);
}

static void worst_moment(void)
{
    while (awaits_detach && is_traced())
        usleep(1000);
}

static char *copy_at(size_t offset)
{
    char *pages = mmap(NULL, size + offset, DATA, FRESH, -1, 0);
    CHECK(pages != MAP_FAILED);
    return memcpy(pages + offset, start, size);
}

static void move_in(char *pages)
{
    CHECK(mprotect(pages, size, CODE) == 0);
    CHECK(mremap(pages, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, start) == start);
}

static void remap(void)
{
    move_in(copy_at(0));
    worst_moment();
}

static void remap_late(void)
{
    char *pages = copy_at(0);
    worst_moment();
    move_in(pages);
}

static void copy_back(void)
{
    const char *copy = copy_at(16);
    CHECK(mmap(start, size, DATA, FRESH | MAP_FIXED, -1, 0) == start);
    worst_moment();
    memcpy(start, copy, size);
    CHECK(mprotect(start, size, CODE) == 0);
}

static void move_away(void)
{
    char *away = mmap(NULL, size, PROT_NONE, FRESH, -1, 0);
    CHECK(mremap(start, size, size, MREMAP_MAYMOVE | MREMAP_FIXED, away) == away);
    worst_moment();
    move_in(away);
}

static void lock_up(void)
{
    CHECK(mprotect(start, size, PROT_NONE) == 0);
    worst_moment();
    CHECK(mprotect(start, size, CODE) == 0);
}

static void drop(void)
{
    CHECK(madvise(start, size, MADV_DONTNEED) == 0);
    worst_moment();
}

static void drop_last_page(void)
{
    CHECK(madvise(hidden((uintptr_t)last_page), getpagesize(), MADV_DONTNEED) == 0);
    worst_moment();
}

static void *map_from_file(void *address, int flags)
{
    off_t offset = start - (const char *)&__ehdr_start;
    return mmap(address, size, CODE, MAP_PRIVATE | flags, open("/proc/self/exe", O_RDONLY), offset);
}

static void map_file_again(void)
{
    CHECK(map_from_file(start, MAP_FIXED) == start);
    worst_moment();
}

static void hot_patch(void)
{
    /* A move of 42 to the result's register, and a return. */
    static const char ANSWER[] =
        BY_MACHINE("\xb8\x2a\0\0\0\xc3", "\x40\x05\x80\xd2\xc0\x03\x5f\xd6");
    char *entry = hidden((uintptr_t)triple);
    CHECK(mprotect(start, size, DATA) == 0);
    memcpy(entry, ANSWER, sizeof(ANSWER) - 1);
    __builtin___clear_cache(entry, entry + sizeof(ANSWER));
    CHECK(mprotect(start, size, CODE) == 0);
    worst_moment();
    CHECK(triple(1) == 42);
    exit(0);
}

/* The constant is in an instruction that a stub would run: on x86-64, past the bytes of the jump.
 */
static void rewrite(void)
{
    CHECK(answer() == 1);
    CHECK(mprotect(start, size, DATA | CODE) == 0);
    char *entry = hidden((uintptr_t)answer);
    BY_MACHINE(entry[5] = 42, *(uint32_t *)entry += (42 - 1) << 5);
    __builtin___clear_cache(entry, entry + sizeof(uint64_t));
    CHECK(mprotect(start, size, CODE) == 0);
    CHECK(answer() == 42);
}

PROBED void work(void)
{
    for (long i = 0; i < ROUNDS; i++)
        CHECK(triple(i) == 3 * i && last_on_page() == 0);
}

PROBED void burn(void)
{
    for (clock_t end = clock() + CLOCKS_PER_SEC / 10; clock() < end;)
        spin(1000000);
    STAY();
}

/* Works once for each line of its input, so that others can attach to it. */
static void serve(void)
{
    long first_answer = answer();
    printf("ready %d\n", getpid());
    for (int steps = 1; fflush(stdout) == 0 && getchar() != EOF; steps++) {
        work();
        burn();
        CHECK(answer() == first_answer);
        printf("done %d\n", steps);
    }
}

static void remap_and_serve(void)
{
    remap();
    serve();
}

static void rewrite_and_serve(void)
{
    rewrite();
    serve();
}

static void remap_and_burn(void)
{
    remap();
    burn();
}

int main(int argc, char **argv)
{
    static const struct {
        const char *name;
        void (*run)(void);
    } WAYS[] = {{"remap", remap},
                {"remap-late", remap_late},
                {"copy-back", copy_back},
                {"move-away", move_away},
                {"lock-up", lock_up},
                {"drop", drop},
                {"drop-last-page", drop_last_page},
                {"map-file-again", map_file_again},
                {"hot-patch", hot_patch},
                {"serve", remap_and_serve},
                {"rewrite", rewrite},
                {"serve-rewritten", rewrite_and_serve},
                {"burn", remap_and_burn}};
    start = hidden((uintptr_t)moving_start);
    size = hidden((uintptr_t)moving_end) - start;
    awaits_detach = argc > 2;
    work();
    for (size_t i = 0; i < COUNT_OF(WAYS); i++)
        if (strcmp(argv[1], WAYS[i].name) == 0)
            WAYS[i].run();
    work();
    CHECK(!awaits_detach || memcmp(start, map_from_file(NULL, 0), size) == 0);
}
