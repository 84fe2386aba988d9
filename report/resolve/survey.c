#include "report/resolve/survey.h"

#include "base/array.h"
#include "base/kernel.h"
#include "base/memory.h"
#include "base/sort.h"
#include "report/resolve/log_reader.h"

#define SEEN_BITS 14
#define MAX_EXAMPLES 1024

/* Under one load bias, how many logged addresses are at the start of one of the program's
 * functions, and how many are inside one. An address in a library is neither. */
struct fit {
    uint64_t on_start, inside;
};

struct evidence {
    uint64_t seen[1 << SEEN_BITS]; /* A cache of the functions met, each plus one, by hash. */
    struct fit unshifted;
    ARRAY(struct log_entry) examples; /* The first call of each of the first functions. */
};

static void add_to_fit(struct fit *fit, struct image *program, link_addr address)
{
    size_t count;
    uint32_t index = image_function_at(program, address);
    /* A program that takes the address of a library's function may use its own PLT entry. */
    if (index == NO_INDEX || image_in_plt(program, address))
        return;
    if (image_functions(program, &count)[index].address == address)
        fit->on_start++;
    else
        fit->inside++;
}

static void add_entry(struct evidence *evidence, struct image *program,
                      const struct log_entry *entry)
{
    uint64_t *seen = &evidence->seen[log_address_hash(entry->function, SEEN_BITS)];
    if (*seen == entry->function + 1)
        return;
    *seen = entry->function + 1;
    add_to_fit(&evidence->unshifted, program, entry->function);
    if (evidence->examples.count == MAX_EXAMPLES)
        return;
    array_each(example, &evidence->examples)
        if (example->function == entry->function)
            return;
    array_push(&evidence->examples, *entry);
}

/* A bias is likely if it puts logged functions at the starts of the program's, and call sites
 * inside them. */
static int64_t score(const struct evidence *evidence, struct image *program, uint64_t bias)
{
    struct fit functions = {0}, sites = {0};
    array_each(example, &evidence->examples) {
        add_to_fit(&functions, program, example->function - bias);
        add_to_fit(&sites, program, example->site - 1 - bias);
    }
    if (functions.inside >= functions.on_start)
        return 0;
    return (int64_t)(functions.on_start - functions.inside + sites.inside);
}

/* Each logged function votes for every bias that would put it on one of the program's. */
static struct error *find_bias(const struct evidence *evidence, struct image *program,
                               uint64_t *bias)
{
    size_t count;
    const struct image_function *functions = image_functions(program, &count);
    AUTO_ARRAY ARRAY(uint64_t) votes = {0};
    for (size_t i = 0; i < count && image_is_relocatable(program); i++)
        array_each(example, &evidence->examples)
            if (example->function > functions[i].address &&
                (example->function - functions[i].address) % MIN_PAGE_BYTES == 0)
                array_push(&votes, example->function - functions[i].address);
    array_sort_by_key(&votes);

    size_t most = 0;
    for (size_t i = 0; i < votes.count; i++)
        most += votes.items[i] == votes.items[i - most];
    int64_t best = 0;
    bool tied = false;
    for (size_t i = 0; i + most <= votes.count && most; i++) {
        if (votes.items[i] != votes.items[i + most - 1])
            continue;
        int64_t points = score(evidence, program, votes.items[i]);
        tied = points == best || (tied && points < best);
        if (points > best) {
            best = points;
            *bias = votes.items[i];
        }
    }
    if (!best)
        return error_new("its functions are not those of %s; give the very build that wrote it",
                         image_path(program));
    if (tied)
        return error_new("it names too few functions to tell where %s was loaded",
                         image_path(program));
    return NULL;
}

/* A log may hold only the functions of libraries. Then the bias is found from the call sites, which
 * are in the program. */
static bool is_unshifted(const struct evidence *evidence, struct image *program)
{
    if (evidence->unshifted.on_start || evidence->unshifted.inside)
        return evidence->unshifted.on_start > evidence->unshifted.inside;
    struct fit sites = {0};
    array_each(example, &evidence->examples)
        add_to_fit(&sites, program, example->site - 1);
    return !evidence->examples.count || (sites.inside && image_interpreter(program));
}

struct error *log_survey(FILE *log, struct image *program, struct log_survey *out)
{
    *out = (struct log_survey){0};
    AUTO_FREE struct evidence *evidence = NEW(struct evidence);
    struct log_reader *reader = log_reader_open(log);
    const struct log_entry *entries;
    for (size_t count; (count = log_reader_read(reader, &entries)); out->entries += count)
        for (const struct log_entry *entry = entries; entry < entries + count; entry++) {
            if (-entry->level > out->correction)
                out->correction = -entry->level;
            add_entry(evidence, program, entry);
        }
    out->exits = log_reader_exits(reader);
    struct error *error = log_reader_close(reader);
    if (!error && !is_unshifted(evidence, program))
        error = find_bias(evidence, program, &out->bias);
    array_free(&evidence->examples);
    return error;
}
