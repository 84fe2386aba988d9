/* APX instructions, as GNU as 2.46 encodes them. */
#include "arch/disassemble.h"
#include "arch/planner/backend/assembler.h"
#include "arch/planner/backend/decode.h"
#include "arch/x86_64/opcodes.h"
#include "arch/x86_64/prologue.h"
#include "tests/unit_support/run_tests.h"

#define BYTES(text) (const uint8_t *)(text), sizeof(text) - 1
#define R(number) (UINT32_C(1) << (number))
#define RSP R(REGISTER_RSP)

static const struct sample {
    const uint8_t *bytes;
    size_t size;
    const char *text; /* With no size suffix, since capstone's versions differ in those. */
    uint32_t writes;
    enum flow flow;
} SAMPLES[] = {
    {BYTES("\x62\xec\x84\x10\x01\xca"), "%r17, %r18, %r31", R(31), FLOW_NEXT},
    {BYTES("\x62\xf4\xf4\x18\x01\xc2"), "%rax, %rdx, %rcx", R(1), FLOW_NEXT},
    {BYTES("\x62\xbc\x78\x0c\x81\x04\xac\x45\x23\x01\x00"), "(%r20, %r29, 4)", 0, FLOW_NEXT},
    {BYTES("\x62\xfc\x75\x10\x81\xc0\x34\x12"), "$0x1234, %r16w, %r17w", R(17), FLOW_NEXT},
    {BYTES("\x62\xe4\xe4\x18\x24\xc0\x03"), "$3, %r16, %rax, %rbx", R(3), FLOW_NEXT},
    {BYTES("\x62\xec\xfc\x0c\x4d\x08"), "cfcmovge %r17, (%r16)", 0, FLOW_NEXT},
    {BYTES("\x62\xfc\x7f\x18\x4d\xc0"), "setzuge %r16b", R(16), FLOW_NEXT},
    {BYTES("\x62\xec\x7d\x18\x6b\xc8\x0a"), "imulzu  $0xa, %r16w, %r17w", R(17), FLOW_NEXT},
    {BYTES("\x62\xfc\xcc\x0f\x83\xf8\x05"), "ccmpg {dfv=of,cf} $5, %r16", 0, FLOW_NEXT},
    {BYTES("\x62\xfc\x34\x0b\xf7\xc0\x45\x23\x01\x00"), "ctestf {dfv=sf,zf}", 0, FLOW_NEXT},
    {BYTES("\x62\xf4\x84\x18\xff\xf5"), "push2p  %rbp, %r15", RSP, FLOW_NEXT},
    {BYTES("\x62\xd4\xd4\x18\x8f\xc7"), "pop2p   %r15, %rbp", RSP | R(15) | R(5), FLOW_NEXT},
    {BYTES("\xd5\x19\x5f"), "popp    %r31", RSP | R(31), FLOW_NEXT},
    {BYTES("\xd5\x18\xb8\x9a\x78\x56\x34\x12\x00\x00\x00"), "9a, %r16", R(16), FLOW_NEXT},
    {BYTES("\xd5\x18\x89\xfc"), "%rdi, %r20", R(20), FLOW_NEXT},
    {BYTES("\xd5\x19\x89\xc0"), "%rax, %r24", R(24), FLOW_NEXT},
    {BYTES("\xd5\x1c\x89\xc0"), "%r8, %r16", R(16), FLOW_NEXT},
    {BYTES("\xd5\x58\xf7\xd8"), "%r16", R(16), FLOW_NEXT}, /* neg, with a bit that it ignores */
    {BYTES("\xd5\x98\xcc"), "%r20", R(20), FLOW_NEXT},
    {BYTES("\xd5\x10\xff\xd4"), "*%r20", RSP, FLOW_INDIRECT_CALL},
    {BYTES("\xd5\x32\xff\x64\xe5\x08"), "*8(%r21, %r28, 8)", 0, FLOW_INDIRECT_JUMP},
    {BYTES("\xd5\x00\xa1\x9a\x78\x56\x34\x12\x00\x00\x00"), "jmpabs  $0x123456789a", 0, FLOW_STOP},
    {BYTES("\x62\xeb\xff\x08\xf0\xd1\x03"), "$3, %r17, %r18", 0, FLOW_NEXT},
    {BYTES("\x62\xf9\x7c\x48\x10\x0c\x24"), "(%r20), %zmm1", 0, FLOW_NEXT},
};

static bool decode_one(const uint8_t *bytes, size_t size, struct instruction *out)
{
    struct decoder *decoder = decoder_new(0);
    bool is_valid = decode(decoder, bytes, size, 0x1000, out);
    decoder_free(decoder);
    return is_valid;
}

START_TEST(lengths_registers_and_text_are_right)
{
    struct disassembler *disassembler = disassembler_new(EM_X86_64, 0);
    for (const struct sample *sample = SAMPLES; sample < SAMPLES + COUNT_OF(SAMPLES); sample++) {
        struct instruction instruction;
        ck_assert_msg(decode_one(sample->bytes, sample->size, &instruction), "%s", sample->text);
        const struct form *form = &instruction.form;
        ck_assert_msg(form->length == sample->size && form->writes == sample->writes &&
                          form->flow == sample->flow,
                      "%s: %u bytes, writes %x", sample->text, form->length, form->writes);
        struct disassembly shown = disassemble(disassembler, sample->bytes, sample->size, 0);
        ck_assert_msg(strstr(shown.text, sample->text), "%s is not %s", shown.text, sample->text);
    }
    disassembler_free(disassembler);
}
END_TEST

START_TEST(rex2_before_a_direct_branch_or_a_prefix_is_undefined)
{
    struct instruction instruction;
    ck_assert(!decode_one(BYTES("\xd5\x00\xe9\x01\x02\x03\x04"), &instruction));
    ck_assert(!decode_one(BYTES("\xd5\x80\x84\x01\x02\x03\x04"), &instruction));
    ck_assert(!decode_one(BYTES("\xd5\x00\x66\x90"), &instruction));
}
END_TEST

START_TEST(a_relative_operand_counts_from_the_end_of_the_immediate)
{
    struct instruction add;
    ck_assert(decode_one(BYTES("\x62\xf4\x5c\x10\x83\x05\x07\x00\x00\x00\x05"), &add));
    ck_assert_uint_eq(add.target, add.address + 11 + 7);
}
END_TEST

/* r20 has the low bits of rsp, and this REX2 has the bits of the notrack prefix. */
START_TEST(a_stub_pushes_the_very_operand_of_a_jump)
{
    struct instruction jump;
    ck_assert(decode_one(BYTES("\x3e\xd5\x3e\xff\x24\xcc"), &jump));
    struct encoded push = payload_of_operand(&jump).fetch;
    ck_assert_uint_eq(push.size, 5);
    ck_assert_mem_eq(push.bytes, "\xd5\x3e\xff\x34\xcc", 5);
}
END_TEST

START_TEST(a_prologue_may_push_pairs)
{
    struct decoder *decoder = decoder_new(0);
    struct prologue prologue;
    /* pushp %rbx; push2 %r16, %rbp; sub $8, %rsp */
    ck_assert(prologue_read(decoder, BYTES("\xd5\x08\x53\x62\xfc\x54\x18\xff\xf0\x48\x83\xec\x08"),
                            &prologue));
    ck_assert_uint_eq(prologue.frame_size, 32);
    ck_assert_uint_eq(prologue.saved_pointer, 16);
    decoder_free(decoder);
}
END_TEST

int main(void)
{
    return RUN_TESTS("apx", lengths_registers_and_text_are_right,
                     rex2_before_a_direct_branch_or_a_prefix_is_undefined,
                     a_relative_operand_counts_from_the_end_of_the_immediate,
                     a_stub_pushes_the_very_operand_of_a_jump, a_prologue_may_push_pairs);
}
