#include "tests/arch/x86_64/random_code.h"

#define MAX_FUNCTIONS 24
#define MAX_STEPS 14
#define TABLE_ENTRIES 4

enum step_kind {
    STEP_PLAIN,
    STEP_LOAD,
    STEP_BRANCH,
    STEP_JUMP,
    STEP_LOOP,
    STEP_SWITCH,
    STEP_RETURN,
    STEP_CALL,
    STEP_CALL_BY_SLOT,
    STEP_TAIL,
    STEP_TAIL_IF,
    STEP_TAIL_BY_SLOT,
    STEP_TAIL_BY_REGISTER,
    STEP_KIND_COUNT
};

struct step {
    enum step_kind kind;
    uint32_t noise;
    unsigned to[TABLE_ENTRIES]; /* Steps of the same function, or a later function. */
    bool is_long;
    link_addr address;
};

struct function {
    struct step steps[MAX_STEPS];
    unsigned count, alignment;
    bool marked; /* With endbr64. */
    link_addr address, end;
};

struct maker {
    struct function functions[MAX_FUNCTIONS];
    unsigned count;
    uint8_t *bytes;
    link_addr at, data;
    bool grew;
};

static void put(struct maker *maker, const void *bytes, size_t size)
{
    memcpy(maker->bytes + maker->at, bytes, size);
    maker->at += size;
}

#define PUT(maker, ...)                                                                            \
    put(maker, (const uint8_t[]){__VA_ARGS__}, sizeof((const uint8_t[]){__VA_ARGS__}))

/* `after` is the size of an immediate that follows. */
static void put_relative(struct maker *maker, link_addr target, unsigned after)
{
    int32_t displacement = (int32_t)(target - (maker->at + sizeof displacement + after));
    put(maker, &displacement, sizeof displacement);
}

static void put_branch(struct maker *maker, struct step *step, int condition, link_addr target)
{
    int64_t distance = (int64_t)(target - (maker->at + 2));
    if (!step->is_long && target && distance != (int8_t)distance)
        step->is_long = maker->grew = true;
    if (!step->is_long) {
        PUT(maker, condition < 0 ? 0xeb : 0x70 | condition, (uint8_t)distance);
        return;
    }
    if (condition < 0)
        PUT(maker, 0xe9);
    else
        PUT(maker, 0x0f, 0x80 | condition);
    put_relative(maker, target, 0);
}

static void put_plain(struct maker *maker, uint32_t noise)
{
    static const char *const CODES[] = {
        "\x90",                 /* nop */
        "\xf5",                 /* cmc */
        "\x98",                 /* cwde */
        "\x14\x35",             /* adc al, 0x35 */
        "\x34\xc3",             /* xor al, 0xc3 */
        "\xd1\xc0",             /* rol eax, 1 */
        "\x8d\x04\x40",         /* lea eax, [rax + rax * 2] */
        "\x05\xe9\xc3\xeb\xcc", /* add eax, 0xccebc3e9 */
        "\x50\x5a",             /* push rax; pop rdx */
        /* Through the red zone: mov [rsp - 8], eax; add eax, [rsp - 8] */
        "\x89\x44\x24\xf8\x03\x44\x24\xf8",
    };
    const char *code = CODES[noise % COUNT_OF(CODES)];
    put(maker, code, strlen(code));
}

static void put_switch(struct maker *maker, const struct function *function,
                       const struct step *step)
{
    PUT(maker, 0x89, 0xc6, 0x83, 0xe6, TABLE_ENTRIES - 1); /* esi = eax % entries */
    PUT(maker, 0x48, 0x8d, 0x15);                          /* lea rdx, table */
    link_addr table = maker->data;
    put_relative(maker, table, 0);
    PUT(maker, 0x48, 0x63, 0x34, 0xb2); /* movsxd rsi, [rdx + rsi * 4] */
    PUT(maker, 0x48, 0x01, 0xd6);       /* add rsi, rdx */
    PUT(maker, 0x39, 0xc0, 0xff, 0xe6); /* cmp eax, eax; jmp rsi */
    for (unsigned i = 0; i < TABLE_ENTRIES; i++, maker->data += sizeof(int32_t)) {
        int32_t offset = (int32_t)(function->steps[step->to[i]].address - table);
        memcpy(maker->bytes + maker->data, &offset, sizeof offset);
    }
}

/* The first words of the data are a slot for each function. */
static link_addr slot_of(unsigned function)
{
    return RANDOM_CODE_DATA + function * sizeof(link_addr);
}

static void put_step(struct maker *maker, const struct function *function, struct step *step)
{
    /* Only conditions on the carry, zero, sign and parity flags, which are always defined. */
    static const int CONDITIONS[] = {2, 3, 4, 5, 8, 9, 10, 11};
    int condition = CONDITIONS[step->noise % COUNT_OF(CONDITIONS)];
    link_addr label = function->steps[step->to[0] % MAX_STEPS].address;
    link_addr callee = maker->functions[step->to[0]].address;
    switch (step->kind) {
    case STEP_LOAD:
        PUT(maker, 0x6b, 0x15); /* imul edx, [constant], 3; add eax, edx */
        put_relative(maker, RANDOM_CODE_SIZE - sizeof(link_addr), 1);
        PUT(maker, 3, 0x01, 0xd0);
        break;
    case STEP_BRANCH:
    case STEP_JUMP:
        put_branch(maker, step, step->kind == STEP_JUMP ? -1 : condition, label);
        break;
    case STEP_LOOP:
        PUT(maker, 0xff, 0xc9); /* dec ecx; jg */
        put_branch(maker, step, 0xf, label);
        break;
    case STEP_SWITCH:
        put_switch(maker, function, step);
        break;
    case STEP_RETURN:
        PUT(maker, 0xc3);
        break;
    case STEP_CALL:
        PUT(maker, 0xe8);
        put_relative(maker, callee, 0);
        break;
    case STEP_TAIL:
    case STEP_TAIL_IF:
        put_branch(maker, step, step->kind == STEP_TAIL ? -1 : condition, callee);
        break;
    case STEP_CALL_BY_SLOT:
    case STEP_TAIL_BY_SLOT:
        PUT(maker, 0xff, step->kind == STEP_CALL_BY_SLOT ? 0x15 : 0x25);
        put_relative(maker, slot_of(step->to[0]), 0);
        break;
    case STEP_TAIL_BY_REGISTER:
        PUT(maker, 0x48, 0x8d, 0x15); /* lea rdx, callee; jmp rdx */
        put_relative(maker, callee, 0);
        PUT(maker, 0xff, 0xe2);
        break;
    default:
        put_plain(maker, step->noise);
    }
}

static void put_function(struct maker *maker, struct function *function)
{
    while (maker->at % function->alignment)
        PUT(maker, function->count % 2 ? 0x90 : 0xcc);
    maker->grew |= function->address != maker->at;
    function->address = maker->at;
    if (function->marked)
        PUT(maker, 0xf3, 0x0f, 0x1e, 0xfa);
    for (struct step *step = function->steps; step < function->steps + function->count; step++) {
        maker->grew |= step->address != maker->at;
        step->address = maker->at;
        put_step(maker, function, step);
    }
    function->end = maker->at;
}

static bool runs_on(enum step_kind kind)
{
    return kind != STEP_JUMP && kind != STEP_SWITCH && kind != STEP_RETURN && kind != STEP_TAIL &&
           kind < STEP_TAIL_BY_SLOT;
}

/* Calls go to later functions, and all branches but the loops go forward, so every run ends. */
static void choose_function(struct maker *maker, unsigned index, uint64_t *state)
{
    struct function *function = &maker->functions[index];
    function->count = 1 + random_below(state, 1 + random_below(state, MAX_STEPS));
    function->marked = random_below(state, 8) == 0;
    unsigned later = maker->count - index - 1, last = function->count - 1;
    bool reached[MAX_STEPS + 1] = {true};
    for (unsigned i = 0; i <= last; i++) {
        struct step *step = &function->steps[i];
        do {
            uint32_t kind = random_below(state, (later ? STEP_KIND_COUNT : STEP_CALL) + 5);
            step->kind = kind < 5 ? STEP_PLAIN : kind - 5;
        } while (i == last ? runs_on(step->kind) || step->kind < STEP_RETURN
                           : !runs_on(step->kind) && !reached[i + 1] && step->kind != STEP_SWITCH);
        step->noise = random_below(state, UINT16_MAX);
        step->is_long = random_below(state, 4) == 0;
        if (step->kind >= STEP_CALL) {
            step->to[0] = index + 1 + random_below(state, later);
        } else if (step->kind == STEP_LOOP) {
            step->to[0] = random_below(state, i + 1);
        } else if (step->kind >= STEP_BRANCH && step->kind <= STEP_SWITCH) {
            for (unsigned n = 0; n < (step->kind == STEP_SWITCH ? TABLE_ENTRIES : 1); n++) {
                step->to[n] = i + 1 + (n == 1 ? 0 : random_below(state, last - i));
                reached[step->to[n]] = true;
            }
        }
    }
}

static bool never_has_frame(void *context, link_addr address)
{
    (void)context;
    (void)address;
    return false;
}

void random_code_make(struct random_code *out, uint64_t seed)
{
    *out = (struct random_code){
        .input = {.high = RANDOM_CODE_SIZE, .has_frame = never_has_frame, .whole = true}};
    struct maker maker = {.bytes = out->bytes};
    uint64_t state = seed;
    for (int i = 0; i < 3; i++)
        random_below(&state, 1);
    maker.count = 1 + random_below(&state, MAX_FUNCTIONS);
    unsigned alignment = 1U << random_below(&state, 3) * 2;
    for (unsigned i = 0; i < maker.count; i++) {
        choose_function(&maker, i, &state);
        maker.functions[i].alignment = alignment;
    }

    /* Close to the end of a page, which no patch may cross. */
    link_addr start = 2 * (link_addr)RANDOM_CODE_TEXT - random_below(&state, 256);
    do {
        maker.at = start;
        maker.data = slot_of(MAX_FUNCTIONS);
        maker.grew = false;
        for (unsigned i = 0; i < maker.count; i++)
            put_function(&maker, &maker.functions[i]);
    } while (maker.grew);
    memcpy(out->bytes + RANDOM_CODE_SIZE - sizeof state, &state, sizeof state);

    array_push(&out->input.segments,
               (struct code_segment){start, maker.at - start, out->bytes + start, true, false});
    array_push(&out->input.segments,
               (struct code_segment){RANDOM_CODE_DATA, RANDOM_CODE_SIZE - RANDOM_CODE_DATA,
                                     out->bytes + RANDOM_CODE_DATA, false, true});
    for (unsigned i = 0; i < maker.count; i++) {
        const struct function *function = &maker.functions[i];
        memcpy(out->bytes + slot_of(i), &function->address, sizeof function->address);
        array_push(&out->input.functions,
                   (struct code_function){.address = function->address,
                                          .size = function->end - function->address,
                                          .parent = i,
                                          .wanted = random_below(&state, 8) != 0});
    }
}
