/* unw_step takes a lock and blocks signals for each frame, and guesses where it has no table. So
 * libunwind is asked once for an address's register states, which are kept and applied directly. */
#include "symbols/frame_rules.h"

#include <libunwind.h>

#include "base/hash.h"
#include "symbols/image_private.h"

#define MAX_KEPT_RULES 50000
#define LEB_BYTE 0x7f

/* Where libunwind is shown an .eh_frame of our making. No process has this address. */
#define SHOWN_ADDRESS (UINT64_C(1) << 62)

/* A DWARF expression can loop. */
#define MAX_READS_PER_STEP 10000

/* Exported for libunwind-ptrace's own find_proc_info, but in no header. */
#define search_unwind_table UNW_OBJ(dwarf_search_unwind_table)
extern int search_unwind_table(unw_addr_space_t space, unw_word_t pc, unw_dyn_info_t *table,
                               unw_proc_info_t *info, int need_unwind_info, void *argument);

struct rule_key {
    struct image *image;
    link_addr address;
};

struct kept_rule {
    struct rule_key key;
    struct frame_rule rule;
    UT_hash_handle hh;
};

struct frame_rules {
    unw_addr_space_t space;
    struct kept_rule *kept;

    /* What the accessors serve. There is no target while a rule is read. */
    struct kept_rule *current;
    const struct unwind_target *target;
    const struct unwind_registers *registers;
    unsigned reads;
    const struct fde *shown_fde;
    byte_array shown;
};

struct __attribute__((packed)) search_entry {
    int32_t start, fde_offset;
};

struct __attribute__((packed)) cie_header {
    uint32_t length, id;
    uint8_t version, augmentation, code_alignment, data_alignment, return_column;
};

struct __attribute__((packed)) fde_header {
    uint32_t length, cie_distance;
    uint64_t start, size;
};

/* libunwind's own search fails on lld's layout, in static programs and in the vDSO, and it reads
 * no .debug_frame. So it is shown one FDE, in the plainest form, as if its code began where the
 * search table does. */
static void show_current_fde(struct frame_rules *rules)
{
    const struct fde *fde = rules->current->rule.fde;
    if (rules->shown_fde == fde)
        return;
    const struct cie *cie = cie_of(rules->current->key.image, fde);
    uint32_t cie_size = (uint32_t)(sizeof(struct cie_header) + cie->program.size);
    struct search_entry entry = {0, (int32_t)(sizeof entry + cie_size)};
    struct cie_header common = {
        .length = cie_size - (uint32_t)sizeof common.length,
        .version = 1,
        .code_alignment = cie->code_alignment & LEB_BYTE,
        .data_alignment = (uint64_t)cie->data_alignment & LEB_BYTE,
        .return_column = UNW_REG_IP,
    };
    struct fde_header own = {
        .length = (uint32_t)(sizeof own - sizeof own.length) + fde->program_size,
        .cie_distance = cie_size + (uint32_t)sizeof own.length,
        .start = SHOWN_ADDRESS,
        .size = fde->size,
    };
    rules->shown_fde = fde;
    rules->shown.count = 0;
    array_append(&rules->shown, &entry, sizeof entry);
    array_append(&rules->shown, &common, sizeof common);
    array_append(&rules->shown, cie->program.bytes, cie->program.size);
    array_append(&rules->shown, &own, sizeof own);
    array_append(&rules->shown, fde->program, fde->program_size);
    array_append(&rules->shown, &(unw_word_t){0}, sizeof(unw_word_t));
}

static int access_memory(unw_addr_space_t space, unw_word_t address, unw_word_t *value, int write,
                         void *argument)
{
    (void)space;
    struct frame_rules *rules = argument;
    const struct unwind_target *target = rules->target;
    if (write || (target && rules->reads++ > MAX_READS_PER_STEP))
        return -UNW_EINVAL;
    if (address < SHOWN_ADDRESS)
        return target && target->read(target->context, address, value, sizeof *value) ? 0
                                                                                      : -UNW_EINVAL;
    show_current_fde(rules);
    if (address - SHOWN_ADDRESS > rules->shown.count - sizeof *value)
        return -UNW_EINVAL;
    memcpy(value, rules->shown.items + (address - SHOWN_ADDRESS), sizeof *value);
    return 0;
}

static int access_register(unw_addr_space_t space, unw_regnum_t number, unw_word_t *value,
                           int write, void *argument)
{
    (void)space;
    const struct unwind_registers *registers = ((struct frame_rules *)argument)->registers;
    if (write || number < 0 || number >= UNWIND_MAX_REGISTERS || !(registers->known >> number & 1))
        return -UNW_EBADREG;
    *value = registers->values[number];
    return 0;
}

static int find_proc_info(unw_addr_space_t space, unw_word_t pc, unw_proc_info_t *info,
                          int need_unwind_info, void *argument)
{
    const struct fde *fde = ((struct frame_rules *)argument)->current->rule.fde;
    unw_dyn_info_t table = {
        .start_ip = SHOWN_ADDRESS,
        .end_ip = SHOWN_ADDRESS + fde->size,
        .format = UNW_INFO_FORMAT_REMOTE_TABLE,
        .u.rti = {.segbase = SHOWN_ADDRESS, .table_len = 1, .table_data = SHOWN_ADDRESS},
    };
    return search_unwind_table(space, pc, &table, info, need_unwind_info, argument);
}

static int find_dynamic_info(unw_addr_space_t space, unw_word_t *list, void *argument)
{
    (void)space, (void)argument;
    *list = 0;
    return -UNW_ENOINFO;
}

static unw_word_t shown_pc(const struct kept_rule *kept)
{
    return SHOWN_ADDRESS + (kept->key.address - kept->rule.fde->start);
}

static int keep_state(void *token, void *state, size_t size, unw_word_t start, unw_word_t end)
{
    struct kept_rule *kept = token;
    if (shown_pc(kept) < start || shown_pc(kept) >= end)
        return 0;
    kept->rule.state = memcpy(memory_alloc(1, size), state, size);
    return -UNW_ESTOPUNWIND;
}

static void read_rule(struct frame_rules *rules, struct kept_rule *kept)
{
    struct image *image = kept->key.image;
    const struct fde *fde =
        eh_frame_fde_at(image, kept->key.address) ?: debug_frame_fde_at(image, kept->key.address);
    struct cfa_rule cfa = eh_frame_cfa(image, fde, kept->key.address);
    /* libunwind trusts these numbers. */
    if (cfa.kind == CFA_UNKNOWN || cfa.dwarf_register > UNW_REG_IP ||
        cie_of(image, fde)->return_column != UNW_REG_IP || fde->size > INT32_MAX)
        return;
    kept->rule = (struct frame_rule){.fde = fde, .outermost = cfa.outermost};

    struct unwind_registers registers = unwind_registers_of(shown_pc(kept), 0);
    rules->target = NULL;
    rules->registers = &registers;
    unw_cursor_t cursor;
    if (unw_init_remote(&cursor, rules->space, rules) == 0)
        unw_reg_states_iterate(&cursor, keep_state, kept);
    rules->registers = NULL;
    if (!kept->rule.state)
        kept->rule.fde = NULL;
}

static void free_rule(struct kept_rule *kept)
{
    free(kept->rule.state);
    free(kept);
}

struct frame_rules *frame_rules_create(void)
{
    unw_accessors_t accessors = {
        .find_proc_info = find_proc_info,
        .get_dyn_info_list_addr = find_dynamic_info,
        .access_mem = access_memory,
        .access_reg = access_register,
    };
    struct frame_rules *rules = NEW(struct frame_rules);
    rules->space = unw_create_addr_space(&accessors, 0);
    return rules;
}

void frame_rules_free(struct frame_rules *rules)
{
    HASH_RELEASE(rules->kept, free_rule);
    array_free(&rules->shown);
    unw_destroy_addr_space(rules->space);
    free(rules);
}

const struct frame_rule *frame_rules_find(struct frame_rules *rules, struct image *image,
                                          link_addr address)
{
    struct rule_key key = {image, address};
    HASH_FIND(hh, rules->kept, &key, sizeof key, rules->current);
    if (!rules->current) {
        if (HASH_COUNT(rules->kept) == MAX_KEPT_RULES)
            HASH_RELEASE(rules->kept, free_rule);
        rules->current = NEW(struct kept_rule);
        rules->current->key = key;
        HASH_ADD(hh, rules->kept, key, sizeof key, rules->current);
        if (rules->space)
            read_rule(rules, rules->current);
    }
    return &rules->current->rule;
}

bool frame_rules_apply(struct frame_rules *rules, const struct frame_rule *rule,
                       const struct unwind_target *target, struct unwind_registers *registers)
{
    rules->target = target;
    rules->registers = registers;
    rules->reads = 0;
    unw_cursor_t cursor;
    if (unw_init_remote(&cursor, rules->space, rules) < 0 ||
        unw_apply_reg_state(&cursor, rule->state) < 0)
        return false;
    uint64_t values[UNWIND_MAX_REGISTERS], known = 0;
    for (unsigned i = 0; i < target->register_count; i++) {
        values[i] = 0;
        known |= (uint64_t)(unw_get_reg(&cursor, (unw_regnum_t)i, &values[i]) == 0) << i;
    }
    memcpy(registers->values, values, target->register_count * sizeof values[0]);
    registers->known = known;
    return true;
}
