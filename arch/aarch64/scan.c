/* Instructions are aligned words, so these searches decode nothing and find only real ones, or data
 * that looks the same. */
#include "arch/planner/backend/scan.h"

#include "arch/aarch64/encoding.h"

#define IS_MOVE_TO_SP(word) matches(word, 0xfffffc1f, 0x9100001f)

#define each_word(word, at, part)                                                                  \
    for (link_addr at = (part)->start, word;                                                       \
         (at) + WORD_SIZE <= (part)->end &&                                                        \
         ((word) = word_at((part)->bytes + ((at) - (part)->start)), true);                         \
         (at) += WORD_SIZE)

/* A slot is known by its page. */
static bool refers_to(uint32_t word, link_addr address, const address_array *targets)
{
    bool is_page = IS_ADRP(word);
    if (!is_page && !IS_B(word) && !IS_BL(word))
        return false;
    link_addr found = is_page ? adrp_page(word, address) : jump_target(word, address);
    array_each(target, targets)
        if (*target - found < (is_page ? 1U << ADRP_PAGE_SHIFT : 1))
            return true;
    return false;
}

unsigned scan_part(const struct part *part, struct decoder *decoder, const address_array *targets)
{
    (void)decoder;
    unsigned found = 0;
    each_word(word, at, part)
    {
        if (word == WORD_SVC)
            found |= SCAN_SYSCALL;
        else if (IS_MOVE_TO_SP(word) && RN(word) != X29) /* From x29 it is an epilogue. */
            found |= SCAN_SPECIAL_REGISTER;
        else if (refers_to(word, at, targets))
            found |= SCAN_REFERENCE;
    }
    return found;
}

bool scan_may_load_constant(const struct part *part, uint32_t constant)
{
    struct instruction load;
    each_word(word, at, part)
    {
        if (matches(word, 0x1f000000, 0x12000000) && part_decode(part, NULL, at, &load) &&
            load.form.operation == OPERATION_CONSTANT && load.target == constant)
            return true;
    }
    return false;
}

bool scan_far_jumps(const struct part *part, struct decoder *decoder,
                    bool (*is_wanted)(const void *context, link_addr target), const void *context)
{
    struct instruction jump;
    each_word(word, at, part)
    {
        if ((IS_B(word) || IS_B_COND(word) || IS_CBZ(word) || IS_TBZ(word)) &&
            part_decode(part, decoder, at, &jump) && flow_is_direct_jump(jump.form.flow) &&
            !part_holds(part, jump.target) && is_wanted(context, jump.target))
            return true;
    }
    return false;
}
