#include "arch/planner/backend/scan.h"

#include <emmintrin.h>
#include <sys/param.h>

#include "arch/x86_64/opcodes.h"

/* Sixteen places are tried at once, and each looks at a few bytes after it. */
typedef uint8_t bytes16 __attribute__((vector_size(16)));
typedef uint16_t halves8 __attribute__((vector_size(16)));
#define STEP sizeof(bytes16)
#define LOOK_AHEAD 8

#define LOOK_BACK 40

/* The bytes from `at` on. Near the part's end they are a copy in `room`, with zeros after it. */
static const uint8_t *bytes_from(const struct part *part, size_t at,
                                 uint8_t room[STEP + LOOK_AHEAD])
{
    size_t left = part->end - part->start - at;
    if (left >= STEP + LOOK_AHEAD)
        return part->bytes + at;
    memset(room, 0, STEP + LOOK_AHEAD);
    return memcpy(room, part->bytes + at, left);
}

static inline bytes16 load(const uint8_t *bytes)
{
    bytes16 vector;
    memcpy(&vector, bytes, sizeof vector);
    return vector;
}

#define places_of(vector) (unsigned)_mm_movemask_epi8((__m128i)(vector))

/* Of the displacement of four bytes at `bytes`, which is at `address` and ends its instruction. */
static link_addr target_of(const uint8_t *bytes, link_addr address)
{
    int32_t displacement;
    memcpy(&displacement, bytes, sizeof displacement);
    return address + sizeof displacement + (link_addr)displacement;
}

/* Whether an instruction can have its first byte, or its first after some prefixes, at `offset`. Of
 * fifteen bytes in a row one starts an instruction, so all ways on from such a row are tried. They
 * soon fall into step, and step over most offsets. */
static bool may_start_at(const struct part *part, struct decoder *decoder, size_t offset)
{
    size_t first = offset - MIN(offset, LOOK_BACK);
    uint64_t starts = (UINT64_C(1) << INSTRUCTION_MAX_SIZE) - 1;
    for (size_t at = first; at < offset; at++, starts >>= 1) {
        struct instruction step;
        if (!(starts & 1))
            continue;
        bool is_valid = part_decode(part, decoder, part->start + at, &step);
        if (is_valid && at + step.form.opcode_at >= offset)
            return true;
        starts |= UINT64_C(1) << (is_valid ? step.form.length : 1);
    }
    return starts & 1;
}

static bool any_may_start(const struct part *part, struct decoder *decoder, size_t at,
                          unsigned places)
{
    for (; places; places &= places - 1)
        if (may_start_at(part, decoder, at + (size_t)__builtin_ctz(places)))
            return true;
    return false;
}

static inline unsigned special_register_places(const uint8_t *bytes)
{
    bytes16 a = load(bytes), b = load(bytes + 1), c = load(bytes + 2);
    __auto_type moves_gs_base = (a == 0x0f) & (b == 0xae) & ((c & 0xe8) == 0xc8);
    __auto_type moves_by_gs =
        (a == PREFIX_GS) & (((b & 0xfd) == 0x89) | (((b & 0xf8) == 0x48) & ((c & 0xfd) == 0x89)));
    __auto_type loads_rsp =
        ((a & 0xfc) == 0x48) & ((b == 0x8b) | (b == 0x87)) & ((c & 0x38) == 0x20);
    /* A move from rbp is an epilogue. */
    __auto_type moves_to_rsp =
        ((a & 0xf9) == 0x48) & (b == 0x89) & ((c & 0xc7) == 0xc4) & ((c != 0xec) | (a >= 0x4c));
    /* One byte would be found everywhere. A pop of the stack pointer comes after other pops. */
    __auto_type pops_rsp = ((a & 0xf8) == 0x58) & (b == 0x5c);
    return places_of(moves_gs_base | moves_by_gs | loads_rsp | moves_to_rsp | pops_rsp);
}

/* The low halves of the addresses are compared first. */
static inline bool refers_to(const uint8_t *bytes, link_addr address, const address_array *targets)
{
    halves8 ends = (halves8){4, 6, 8, 10, 12, 14, 16, 18} + (uint16_t)address;
    halves8 even = (halves8)load(bytes) + ends, odd = (halves8)load(bytes + 1) + ends + 1,
            any = {0};
    for (size_t i = 0; i < targets->count; i++) {
        uint16_t low_half = (uint16_t)targets->items[i];
        any |= (halves8)((even == low_half) | (odd == low_half));
    }
    if (!places_of(any))
        return false;
    for (size_t at = 0; at < STEP; at++)
        array_each(target, targets)
            if (target_of(bytes + at, address + at) == *target)
                return true;
    return false;
}

unsigned scan_part(const struct part *part, struct decoder *decoder, const address_array *targets)
{
    uint8_t room[STEP + LOOK_AHEAD];
    unsigned found = 0;
    for (size_t at = 0; at < part->end - part->start; at += STEP) {
        const uint8_t *bytes = bytes_from(part, at, room);
        unsigned special = special_register_places(bytes);
        unsigned calls = places_of((load(bytes) == 0x0f) & (load(bytes + 1) == 0x05));
        if (special && any_may_start(part, decoder, at, special))
            found |= SCAN_SPECIAL_REGISTER;
        if (calls && any_may_start(part, decoder, at, calls))
            found |= SCAN_SYSCALL;
        if (refers_to(bytes, part->start + at, targets))
            found |= SCAN_REFERENCE;
    }
    return found;
}

/* It comes after the opcode of a move or a push, or after the ModRM byte of a register. */
bool scan_may_load_constant(const struct part *part, uint32_t constant)
{
    const uint8_t *end = part->bytes + (part->end - part->start);
    for (const uint8_t *at = part->bytes + 1;
         (at = memmem(at, (size_t)(end - at), &constant, sizeof constant)); at++)
        if ((at[-1] >= 0xb8 && at[-1] <= 0xc7) || at[-1] == 0x68)
            return true;
    return false;
}

bool scan_far_jumps(const struct part *part, struct decoder *decoder,
                    bool (*is_wanted)(const void *context, link_addr target), const void *context)
{
    uint8_t room[STEP + LOOK_AHEAD];
    for (size_t at = 0; at < part->end - part->start; at += STEP) {
        const uint8_t *bytes = bytes_from(part, at, room);
        bytes16 a = load(bytes), b = load(bytes + 1);
        for (unsigned places = places_of((a == OPCODE_JUMP) | ((a == 0x0f) & ((b & 0xf0) == 0x80)));
             places; places &= places - 1) {
            size_t opcode = (size_t)__builtin_ctz(places);
            size_t field = opcode + 1 + (bytes[opcode] != OPCODE_JUMP);
            link_addr target = target_of(bytes + field, part->start + at + field);
            if (!part_holds(part, target) && is_wanted(context, target) &&
                may_start_at(part, decoder, at + opcode))
                return true;
        }
    }
    return false;
}
