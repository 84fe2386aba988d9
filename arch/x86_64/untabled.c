/* A call pushes its return address, so each step looks for the stack slot that holds it. */
#include "arch/untabled.h"

#include "arch/x86_64/epilogue.h"
#include "arch/x86_64/opcodes.h"
#include "arch/x86_64/prologue.h"

#define WORD sizeof(target_addr)
#define NO_BASE 5

/* A lazy PLT entry pushes up to two words before it reaches the loader. */
#define MAX_PLT_WORDS 2

/* Arguments that are pushed for a call make the frame larger than its prologue did. */
#define MAX_PUSHED_ARGUMENTS 6

/* The size of an indirect call, from its opcode on. */
static size_t indirect_call_size(uint8_t modrm, uint8_t sib)
{
    unsigned mode = modrm >> 6, base = modrm & 7;
    if (mode == 3)
        return 2;
    size_t size = base == MODRM_SIB ? 3 : 2;
    if (base == MODRM_SIB)
        base = sib & 7;
    return size + (mode == 1 ? 1 : mode == 2 || base == NO_BASE ? 4 : 0);
}

bool untabled_ends_in_call(const uint8_t code[MAX_CALL_SIZE])
{
    for (size_t size = 2; size < MAX_CALL_SIZE; size++) {
        const uint8_t *start = code + MAX_CALL_SIZE - size;
        if (start[0] == OPCODE_GROUP_5 && (start[1] >> 3 & 7) == GROUP_5_CALL &&
            indirect_call_size(start[1], size > 2 ? start[2] : 0) == size)
            return true;
    }
    return code[MAX_CALL_SIZE - JUMP_SIZE] == OPCODE_CALL;
}

static bool read_word(const struct untabled_target *target, target_addr address, uint64_t *word)
{
    return target->read(target->context, address, word, WORD);
}

/* Takes the word at `slot` as the return address. With `check`, only if it follows a call. */
static bool return_through(const struct untabled_target *target, struct frame_registers *frame,
                           target_addr slot, bool check)
{
    target_addr pc;
    if (!read_word(target, slot, &pc) || (check && !target->follows_call(target->context, pc)))
        return false;
    frame_set(frame, DWARF_PC, pc);
    frame_set(frame, DWARF_STACK_POINTER, slot + WORD);
    return true;
}

static void restore_frame_pointer(const struct untabled_target *target,
                                  struct frame_registers *frame, target_addr slot)
{
    target_addr saved;
    if (read_word(target, slot, &saved))
        frame_set(frame, DWARF_FRAME_POINTER, saved);
}

/* 0 if it is unknown. */
static target_addr frame_pointer_of(const struct frame_registers *frame)
{
    return frame_knows(frame, DWARF_FRAME_POINTER) ? frame->values[DWARF_FRAME_POINTER] : 0;
}

static bool returns_from_signal(const struct untabled_target *target, target_addr address)
{
    /* mov rax, SYS_rt_sigreturn; syscall. Every C library keeps to these bytes, for unwinders. */
    static const uint8_t code[] = {0x48, 0xc7, 0xc0, 0x0f, 0x00, 0x00, 0x00, 0x0f, 0x05};
    static const size_t stops[] = {0, sizeof code - SYSCALL_SIZE, sizeof code};
    struct code_position pc = target->code_at(target->context, address);
    for (size_t i = 0; i < COUNT_OF(stops); i++)
        if (pc.offset >= stops[i] && pc.offset - stops[i] + sizeof code <= pc.size &&
            memcmp(pc.bytes + pc.offset - stops[i], code, sizeof code) == 0)
            return true;
    return false;
}

bool untabled_step_by_frame_pointer(const struct untabled_target *target,
                                    struct frame_registers *frame, target_addr lowest, bool check)
{
    target_addr pointer = frame_pointer_of(frame), outer;
    if (!pointer || pointer < lowest || pointer % WORD || !read_word(target, pointer, &outer) ||
        !return_through(target, frame, pointer + WORD, check))
        return false;
    frame_set(frame, DWARF_FRAME_POINTER, outer);
    return true;
}

bool untabled_step_in_go(const struct untabled_target *target, struct frame_registers *frame,
                         uint64_t frame_size, bool check)
{
    target_addr slot = frame_sp(frame) + frame_size;
    if (frame_size)
        restore_frame_pointer(target, frame, slot - WORD);
    return return_through(target, frame, slot, check);
}

/* It has only pushed the PC, as a call does. */
void untabled_undo_go_preemption(const struct untabled_target *target,
                                 struct frame_registers *frame)
{
    (void)target, (void)frame;
}

bool untabled_step_by_epilogue(struct untabled_reader *reader, const struct untabled_target *target,
                               struct frame_registers *frame)
{
    epilogue_start(reader, target->code_at(target->context, frame_pc(frame)), frame_sp(frame),
                   frame_pointer_of(frame));
    for (struct frame_slots slots; epilogue_next_return(reader, &slots);) {
        target_addr caller;
        if (!read_word(target, slots.return_address, &caller) ||
            !(target->follows_call(target->context, caller) || returns_from_signal(target, caller)))
            continue;
        if (slots.frame_pointer)
            restore_frame_pointer(target, frame, slots.frame_pointer);
        return return_through(target, frame, slots.return_address, false);
    }
    return false;
}

bool untabled_step_by_prologue(struct untabled_reader *reader, const struct untabled_target *target,
                               struct frame_registers *frame, const uint8_t *code, size_t size)
{
    struct prologue prologue;
    if (!prologue_read(reader->decoder, code, size, &prologue))
        return false;
    target_addr slot = frame_sp(frame) + prologue.frame_size;
    for (size_t words = 0; !return_through(target, frame, slot, true); slot += WORD)
        if (!prologue.frame_size || words++ == MAX_PUSHED_ARGUMENTS)
            return false;
    if (prologue.saved_pointer)
        restore_frame_pointer(target, frame, slot - prologue.saved_pointer);
    return true;
}

bool untabled_step_from_leaf(const struct untabled_target *target, struct frame_registers *frame,
                             bool in_plt)
{
    for (size_t words = 0; words <= (in_plt ? MAX_PLT_WORDS : 0); words++)
        if (return_through(target, frame, frame_sp(frame) + words * WORD, true))
            return true;
    return false;
}

/* The handler's return has popped the first word of the signal frame, which leaves a ucontext_t. */
bool untabled_step_from_signal(const struct untabled_target *target, struct frame_registers *frame)
{
    static const uint8_t places[DWARF_REGISTER_COUNT] = {
        REG_RAX, REG_RDX, REG_RCX, REG_RBX, REG_RSI, REG_RDI, REG_RBP, REG_RSP, REG_R8,
        REG_R9,  REG_R10, REG_R11, REG_R12, REG_R13, REG_R14, REG_R15, REG_RIP,
    };
    gregset_t saved;
    if (!returns_from_signal(target, frame_pc(frame)) ||
        !target->read(target->context, frame_sp(frame) + offsetof(ucontext_t, uc_mcontext.gregs),
                      saved, sizeof saved))
        return false;
    for (unsigned i = 0; i < COUNT_OF(places); i++)
        frame_set(frame, i, (uint64_t)saved[places[i]]);
    return true;
}

/* Every C library clears the frame pointer of a new thread. */
bool untabled_ends_thread(struct code_position pc)
{
    (void)pc;
    return false;
}

/* Its return address is on the stack from its first instruction on. */
bool untabled_shows_frame(struct code_position pc)
{
    (void)pc;
    return true;
}
