/* Plans random code, patches it in this process, and compares its runs with the unpatched one,
 * which is followed an instruction at a time with the trap flag. */
#include <asm/prctl.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/syscall.h>
#include <ucontext.h>

#include "arch/counters.h"
#include "arch/stub.h"
#include "arch/x86_64/log.h"
#include "tests/arch/x86_64/random_code.h"
#include "tests/unit_support/run_tests.h"

#define STUBS_SIZE 0x10000
#define RING_SIZE (RING_DATA + 2 * RING_SEGMENT_SIZE)
#define COUNTER_BYTES 0x4000
#define MAX_STATES 1500
#define TRAP_FLAG 0x100
#define DEFINED_FLAGS 0xc5 /* Carry, parity, zero and sign. */
#define FUEL 6
#define SEED_COUNT 1000

/* The program's state before an instruction. */
struct state {
    uint64_t pc, sp, value, fuel, flags;
    uint64_t shadow_depth;
    uint64_t others; /* A sum of the registers that only the runtimes change. */
};

/* Signal handlers have no argument to find it by. */
static struct {
    uint8_t *module;
    struct ring_header *ring;
    struct placed_plan placed;
    struct state states[MAX_STATES];
    size_t state_count;
    target_addr
        tops[MAX_STATES]; /* The word at the stack pointer of each, in the unpatched code. */
    bool is_stepping, is_lost;
    bool uses_counters;      /* Their stubs change the flags where those are dead. */
    uint32_t first_position; /* In the ring. */
    unsigned steps, runtime_steps;
    uint32_t function_count;
    unsigned call_events, inferred_returns, noted_jumps;

    /* A model of the processor's shadow stack, for code that is planned to have one. */
    struct {
        bool is_on, has_faulted;
        uint64_t returns[MAX_STATES];
        size_t depth;
        const uint8_t *last_instruction;
    } shadow;
} bench;

static bool read_own(void *context, target_addr address, void *out, size_t size)
{
    (void)context;
    memcpy(out, (const void *)address, size);
    return true;
}

static void note_state(const greg_t *saved)
{
    struct registers registers = {{.rip = saved[REG_RIP],
                                   .rsp = saved[REG_RSP],
                                   .rax = saved[REG_RAX],
                                   .rcx = saved[REG_RCX],
                                   .rdx = saved[REG_RDX],
                                   .rsi = saved[REG_RSI],
                                   .rdi = saved[REG_RDI],
                                   .r8 = saved[REG_R8],
                                   .r9 = saved[REG_R9],
                                   .r10 = saved[REG_R10],
                                   .r11 = saved[REG_R11],
                                   .gs_base = (uintptr_t)(bench.ring + 1) - RING_ORIGIN,
                                   .eflags = saved[REG_EFL]}};
    const struct user_regs_struct *machine = &registers.machine;
    struct stub_departure departure;
    if (bench.placed.plan && stub_holds(&bench.placed, machine->rip))
        bench.is_lost |= !stub_leave(&bench.placed, &registers, read_own, NULL, true, &departure);
    struct state state = {machine->rip - (uintptr_t)bench.module,
                          machine->rsp,
                          machine->rax,
                          machine->rcx,
                          bench.uses_counters ? 0 : machine->eflags & DEFINED_FLAGS,
                          bench.shadow.depth,
                          machine->rdx + machine->rsi + machine->rdi + machine->r8 + machine->r9 +
                              machine->r10 + machine->r11};
    bool is_repeat = bench.state_count &&
                     memcmp(&state, &bench.states[bench.state_count - 1], sizeof state) == 0;
    if (state.pc >= RANDOM_CODE_SIZE || is_repeat || bench.state_count == MAX_STATES)
        return;
    if (!bench.placed.plan)
        bench.tops[bench.state_count] = stub_return_address(&registers, read_own, NULL);
    bench.states[bench.state_count++] = state;
}

/* Only a call pushes on a shadow stack, and only a return pops. A run starts with a call. */
static void step_shadow_stack(const greg_t *saved)
{
    const uint8_t *last = bench.shadow.last_instruction;
    if (!last || last[0] == 0xe8 || (last[0] == 0xff && (last[1] >> 3 & 7) == 2))
        bench.shadow.returns[bench.shadow.depth++ % MAX_STATES] = *(uint64_t *)saved[REG_RSP];
    else if (last[0] == 0xc3)
        bench.shadow.has_faulted |=
            bench.shadow.returns[--bench.shadow.depth % MAX_STATES] != (uint64_t)saved[REG_RIP];
    bench.shadow.last_instruction = (const uint8_t *)saved[REG_RIP];
}

static void on_trap(int number, siginfo_t *info, void *context)
{
    (void)number;
    greg_t *saved = ((ucontext_t *)context)->uc_mcontext.gregs;
    if (info->si_code == SI_KERNEL) {
        link_addr site = (target_addr)saved[REG_RIP] - BREAKPOINT_SIZE - bench.placed.bias;
        uint32_t stub = plan_breakpoint_at(bench.placed.plan, site);
        if (stub == NO_INDEX)
            abort();
        saved[REG_RIP] = (greg_t)bench.placed.groups_at[0] + stub;
    }
    if (!bench.is_stepping)
        return;
    bench.steps++;
    if (bench.shadow.is_on)
        step_shadow_stack(saved);
    bench.runtime_steps +=
        (target_addr)saved[REG_RIP] - bench.placed.groups_at[0] < log_runtime_size();
    note_state(saved);
}

static uint8_t *map(size_t size, int protection)
{
    void *memory = mmap(NULL, size, protection, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert_ptr_ne(memory, MAP_FAILED);
    return memory;
}

static void set_up(void)
{
    bench.module = map(RANDOM_CODE_SIZE + STUBS_SIZE, PROT_READ | PROT_WRITE | PROT_EXEC);
    bench.ring = (struct ring_header *)(map(COUNTER_BYTES + RING_SIZE, PROT_READ | PROT_WRITE) +
                                        COUNTER_BYTES);
    bench.ring->mask = 1;
    bench.ring->ready_flag = (uintptr_t)&bench.ring->asked;
    bench.first_position = RING_SLACK;
    ck_assert_int_eq(
        syscall(SYS_arch_prctl, ARCH_SET_GS, (uintptr_t)(bench.ring + 1) - RING_ORIGIN), 0);
    struct sigaction action = {.sa_sigaction = on_trap, .sa_flags = SA_SIGINFO};
    ck_assert_int_eq(sigaction(SIGTRAP, &action, NULL), 0);
}

static void load(const struct random_code *code)
{
    memcpy(bench.module, code->bytes, sizeof code->bytes);
    for (size_t i = 0; i < code->input.functions.count; i++)
        ((uint64_t *)(bench.module + RANDOM_CODE_DATA))[i] += (uintptr_t)bench.module;
    bench.placed = (struct placed_plan){.bias = (uintptr_t)bench.module,
                                        .groups_at = {(uintptr_t)bench.module + RANDOM_CODE_SIZE}};
}

/* Runs on a stack of its own, so that the stack pointers of two runs can be compared. */
static uint64_t run(link_addr function, uint64_t value, bool is_stepping)
{
    static uint64_t stack[8192];
    bench.ring->position = RING_ORIGIN + bench.first_position;
    bench.shadow.depth = 0;
    bench.shadow.last_instruction = NULL;
    bench.state_count = 0;
    bench.is_stepping = is_stepping;
    uint64_t fuel = FUEL, flags = is_stepping ? TRAP_FLAG : 0;
    uint8_t *target = bench.module + function;
    __asm__ volatile("mov $8, %%r8d; mov $9, %%r9d; mov $10, %%r10d; mov $11, %%r11d;"
                     "mov %%rsp, %%rbx; mov %[stack], %%rsp; push %[flags]; popf; call *%[target];"
                     "push $0; popf; mov %%rbx, %%rsp"
                     : "+a"(value), "+c"(fuel), [flags] "+d"(flags), [target] "+S"(target)
                     : [stack] "D"(stack + COUNT_OF(stack))
                     : "rbx", "r8", "r9", "r10", "r11", "cc", "memory");
    return value;
}

static void write_patch(const struct patch *patch)
{
    ck_assert_uint_le(patch->address % PAGE_SIZE + patch->size, PAGE_SIZE);
    plan_place_patch(&bench.placed, patch, bench.module + patch->address);
}

/* The launcher may die after any write, so the code must work after each, in any order of a phase.
 */
static void patch_gradually(const struct plan *plan, link_addr function, uint64_t value,
                            uint64_t result, uint64_t *random)
{
    bench.placed.plan = plan;
    ck_assert_uint_le(plan->stubs.count, STUBS_SIZE);
    plan_place_stubs(&bench.placed, bench.module + RANDOM_CODE_SIZE);
    for (unsigned phase = 0; phase < plan->phase_count; phase++)
        for (unsigned round = 0; round < 3; round++) {
            array_each(patch, &plan->patches)
                if (patch->phase == phase && (round == 2 || random_below(random, 2)))
                    write_patch(patch);
            ck_assert_uint_eq(run(function, value, false), result);
        }
}

static uint32_t function_at(const struct random_code *code, link_addr pc)
{
    return (uint32_t)array_count_up_to(&code->input.functions, address, pc) - 1;
}

/* The head of the EVENT_ENTER that an EVENT_CALL stands for. Any other head stays as it is. */
static uint64_t as_entry(uint64_t head, const struct module_plan *plan, uint32_t function_count)
{
    if (event_kind_of(head) != EVENT_CALL)
        return head;
    uint32_t id = event_id_of(head), callee = call_number_of(id);
    if (call_kind_of(id) != CALL_TAIL) {
        ck_assert_uint_lt(callee - function_count, plan->plan->calls.count);
        const struct call_site *site = &plan->plan->calls.items[callee - function_count];
        ck_assert(!site->is_tail);
        callee = site->callee;
    }
    bench.call_events++;
    return (uint64_t)call_stack_of(head) << 32 | event_tag(EVENT_ENTER, callee);
}

/* Moves past the next event of this kind and function, and past any that it need not log. */
static void expect_event(const uint64_t **event, const struct module_plan *plan,
                         enum event_kind kind, uint32_t function, uint64_t sp)
{
    const uint64_t *end =
        (uint64_t *)((uint8_t *)bench.ring + RING_DATA + (bench.ring->position - RING_ORIGIN));
    for (;;) {
        ck_assert_msg(*event < end, "no event %d of function %u", kind, function);
        uint64_t head = as_entry(**event, plan, bench.function_count);
        *event += event_words(event_kind_of(**event));
        if (event_kind_of(head) == kind && event_id_of(head) == function &&
            event_stack_of(head) == (uint32_t)(sp - EVENT_STACK_BIAS))
            return;
        ck_assert_int_ne(event_kind_of(head), EVENT_ENTER);
        ck_assert_int_eq(plan->verdicts[event_id_of(head)].coverage, COVERAGE_ENTRY_ONLY);
    }
}

static bool is_counted(enum coverage coverage)
{
    return coverage != COVERAGE_SKIPPED && coverage != COVERAGE_OUT_OF_SCOPE;
}

static bool is_linkage_stub(const uint8_t *bytes)
{
    return memcmp(bytes, "\xff\x25", 2) == 0 || memcmp(bytes, "\xf3\x0f\x1e\xfa\xff\x25", 6) == 0;
}

static void check_events(const struct random_code *code, const struct module_plan *plan,
                         const struct state *states, size_t count)
{
    const uint64_t *event = (uint64_t *)((uint8_t *)bench.ring + RING_DATA + RING_SLACK);
    for (size_t i = 0; i < count; i++) {
        uint32_t function = function_at(code, states[i].pc);
        enum coverage coverage = plan->verdicts[function].coverage;
        bool is_called = !i || (function > function_at(code, states[i - 1].pc));
        if (is_called && is_counted(coverage))
            expect_event(&event, plan, EVENT_ENTER, function, states[i].sp);
        if (!is_counted(coverage) || coverage == COVERAGE_ENTRY_ONLY)
            continue;

        const uint8_t *bytes = code->bytes + states[i].pc;
        uint32_t next = i + 1 < count ? function_at(code, states[i + 1].pc) : function;
        bool is_tail = next > function && states[i + 1].sp == states[i].sp;
        bool is_indirect = bytes[0] == 0xff && (bytes[1] == 0x25 || bytes[1] == 0xe2);
        if (is_tail && is_indirect) {
            expect_event(&event, plan, EVENT_TAIL, function, states[i].sp);
            ck_assert_uint_eq(event[-1], bench.placed.bias + states[i + 1].pc);
        } else if (bytes[0] == 0xc3 && plan->verdicts[function].infers_returns) {
            bench.inferred_returns++;
        } else if (bytes[0] == 0xc3) {
            expect_event(&event, plan, EVENT_EXIT, function, states[i].sp);
        } else if (is_tail && is_counted(plan->verdicts[next].coverage) &&
                   plan->verdicts[function].infers_returns && event_kind_of(*event) != EVENT_CALL) {
            /* With no call stub, the callee's entry must not look like the caller's next call. */
            expect_event(&event, plan, EVENT_TAIL, function, states[i].sp);
            ck_assert_uint_eq(event[-1], TAIL_TO_PROBED);
        } else if (is_tail && !is_counted(plan->verdicts[next].coverage)) {
            bool to_linkage = is_linkage_stub(code->bytes + states[i + 1].pc);
            expect_event(&event, plan, to_linkage ? EVENT_TAIL : EVENT_EXIT, function,
                         states[i].sp);
        }
    }
}

/* What replay relies on: a function whose returns are inferred has only fully probed functions
 * run in the frame above it. */
static void check_inference(const struct random_code *code, const struct module_plan *plan,
                            const struct state *states, size_t count)
{
    for (size_t call = 0; call + 1 < count; call++) {
        uint32_t caller = function_at(code, states[call].pc);
        uint64_t sp = states[call].sp, callee_sp = sp - CALL_STACK_BYTES;
        if (!plan->verdicts[caller].infers_returns || states[call + 1].sp != callee_sp ||
            function_at(code, states[call + 1].pc) == caller)
            continue;
        for (size_t i = call + 1; i < count && states[i].sp < sp; i++) {
            enum coverage coverage = plan->verdicts[function_at(code, states[i].pc)].coverage;
            ck_assert(states[i].sp != callee_sp ||
                      (is_counted(coverage) && coverage != COVERAGE_ENTRY_ONLY));
        }
    }
}

/* In order. A jump that was moved to a stub may have no state of its own. */
static bool states_are_among(const struct state *states, size_t count)
{
    size_t matched = 0;
    for (size_t i = 0; i < count && matched < bench.state_count; i++)
        matched += memcmp(&states[i], &bench.states[matched], sizeof *states) == 0;
    return matched && matched == bench.state_count;
}

static void check_plan(uint64_t seed, enum breakpoint_use breakpoints, bool checks_states,
                       bool is_cheap)
{
    static struct random_code code;
    static struct state states[MAX_STATES];
    random_code_make(&code, seed);
    code.input.breakpoints = breakpoints;
    code.input.retargets_calls = is_cheap && seed % 4 != 0;
    code.input.infers_returns = is_cheap && seed % 9 != 0;
    bench.function_count = (uint32_t)code.input.functions.count;
    code.input.hardware_shadow_stack = bench.shadow.is_on;
    CLEANUP(module_plan_free) struct module_plan plan = planner_run(&code.input);
    uint64_t random = seed;
    for (size_t i = 0; plan.plan && i < code.input.functions.count; i += 1 + i) {
        link_addr function = code.input.functions.items[i].address;
        uint64_t value = random_below(&random, UINT32_MAX);
        load(&code);
        uint64_t result = run(function, value, true);
        size_t count = bench.state_count;
        if (count == MAX_STATES)
            continue;
        memcpy(states, bench.states, count * sizeof *states);

        patch_gradually(plan.plan, function, value, result, &random);
        check_events(&code, &plan, states, count);
        check_inference(&code, &plan, states, count);
        if (checks_states) {
            /* The first event ends a segment, so that the runtime is stepped through too. */
            bench.first_position = RING_SEGMENT_SIZE - 8;
            run(function, value, true);
            bench.first_position = RING_SLACK;
            ck_assert_msg(!bench.is_lost && states_are_among(states, count),
                          "seed %lu: a stub stands for a state that the program never had", seed);
        }
    }
    for (size_t i = 1; plan.plan && i < plan.plan->patches.count; i++) {
        const struct patch *before = &plan.plan->patches.items[i - 1];
        ck_assert_uint_le(before->address + before->size, before[1].address);
    }
    ck_assert(!plan.plan || breakpoints != BREAKPOINTS_NEVER || !plan.plan->has_breakpoints);
    planner_input_free(&code.input);
}

/* With probes at all entries and exits, and then with call stubs and inferred returns. */
static void check_seed(uint64_t seed, enum breakpoint_use breakpoints, bool checks_states)
{
    check_plan(seed, breakpoints, checks_states, false);
    if (breakpoints != BREAKPOINTS_ALL)
        check_plan(seed, breakpoints, checks_states, true);
}

/* PLANNER_SEED picks another set of seeds. */
START_TEST(patched_code_behaves_and_logs_as_the_original)
{
    set_up();
    uint64_t first = strtoull(getenv("PLANNER_SEED") ?: "0", NULL, 10) * SEED_COUNT;
    for (uint64_t seed = first; seed < first + SEED_COUNT; seed++)
        check_seed(seed,
                   seed % 10 == 1   ? BREAKPOINTS_ALL
                   : seed % 10 == 2 ? BREAKPOINTS_WHERE_NEEDED
                                    : BREAKPOINTS_NEVER,
                   seed % 7 == 0);
    ck_assert_uint_gt(bench.call_events, SEED_COUNT / 10);
    ck_assert_uint_gt(bench.inferred_returns, SEED_COUNT / 10);
}
END_TEST

static struct counter_header *counter_header(void)
{
    return (struct counter_header *)bench.ring - 1;
}

/* Every return address is taken to be in probed code, so that no stack is walked. */
static void reset_counters(void)
{
    static struct {
        uint32_t version, count;
        _Alignas(16) struct rule_range all;
    } callers = {0, 1, {0, RULE_PROBED}};
    static uint32_t owner = 1;
    const uint32_t mask = ARC_TABLE_FIRST_SIZE - ARC_ENTRY_SIZE;
    bench.ring->owner = (uintptr_t)&owner;
    memset((uint8_t *)bench.ring - COUNTER_BYTES, 0, COUNTER_BYTES);
    memset(bench.ring + 1, 0, counter_header()->table_mask + RING_SEGMENT_SIZE);
    *counter_header() = (struct counter_header){.table_mask = mask,
                                                .largest_mask = RING_SEGMENT_SIZE - ARC_ENTRY_SIZE,
                                                .map = (uintptr_t)&callers};
    memset(counter_header()->probed, true, REGION_COUNT);
}

/* Takes one from what was counted for the call or the jump that ends at `site`. */
static bool take_count(const struct random_code *code, const struct plan *plan, target_addr site,
                       uint32_t callee)
{
    for (size_t i = 0; i < plan->calls.count; i++) {
        uint64_t *counter = (uint64_t *)counter_header() - 1 - i;
        if (*counter && plan->calls.items[i].callee == callee &&
            plan->calls.items[i].end + bench.placed.bias == site)
            return (*counter)--;
    }
    struct arc_entry *table = (struct arc_entry *)(bench.ring + 1);
    target_addr address = code->input.functions.items[callee].address + bench.placed.bias;
    for (size_t i = 0; i <= counter_header()->table_mask / ARC_ENTRY_SIZE; i++)
        if (table[i].calls && table[i].site == site && table[i].callee << 1 == address << 1) {
            bench.noted_jumps += table[i].caller == site;
            return table[i].calls--;
        }
    return false;
}

static bool is_all_zero(const uint64_t *words, size_t count, size_t stride)
{
    for (size_t i = 0; i < count; i++)
        if (words[i * stride])
            return false;
    return true;
}

/* Each call must be counted once, at the instruction that made it. Only where the plan admits that
 * a jump may have no probe can it be counted at its return address instead. */
static void check_counts(const struct random_code *code, const struct module_plan *plan,
                         const struct state *states, size_t count)
{
    for (size_t i = 0; i < count; i++) {
        uint32_t callee = function_at(code, states[i].pc);
        uint32_t caller = i ? function_at(code, states[i - 1].pc) : 0;
        if ((i && callee <= caller) || !is_counted(plan->verdicts[callee].coverage))
            continue;
        bool is_jump =
            i && states[i].sp == states[i - 1].sp && is_counted(plan->verdicts[caller].coverage);
        bool found = false;
        for (size_t size = 1; is_jump && !found && size <= INSTRUCTION_MAX_SIZE; size++)
            found =
                take_count(code, plan->plan, bench.placed.bias + states[i - 1].pc + size, callee);
        ck_assert(found || !is_jump || plan->verdicts[callee].has_unprobed_way_in ||
                  plan->verdicts[caller].coverage == COVERAGE_ENTRY_ONLY);
        ck_assert(found || take_count(code, plan->plan, bench.tops[i], callee));
    }
    size_t counters = plan->plan->calls.count;
    ck_assert(is_all_zero((uint64_t *)counter_header() - counters, counters, 1));
    ck_assert(is_all_zero(&((struct arc_entry *)(bench.ring + 1))->calls,
                          counter_header()->table_mask / ARC_ENTRY_SIZE + 1,
                          ARC_ENTRY_SIZE / sizeof(uint64_t)));
}

static void check_counting(uint64_t seed)
{
    static struct random_code code;
    static struct state states[MAX_STATES];
    random_code_make(&code, seed);
    code.input.uses_counters = bench.uses_counters = true;
    code.input.retargets_calls = seed % 4 != 0;
    code.input.breakpoints = seed % 10 == 1 ? BREAKPOINTS_ALL : BREAKPOINTS_NEVER;
    CLEANUP(module_plan_free) struct module_plan plan = planner_run(&code.input);
    uint64_t random = seed, value = random_below(&random, UINT32_MAX);
    link_addr function = code.input.functions.items->address;
    load(&code);
    uint64_t result = run(function, value, true);
    size_t count = bench.state_count;
    memcpy(states, bench.states, count * sizeof *states);
    if (plan.plan && count < MAX_STATES) {
        reset_counters();
        patch_gradually(plan.plan, function, value, result, &random);
        reset_counters();
        ck_assert_uint_eq(run(function, value, seed % 7 == 0), result);
        ck_assert_msg(seed % 7 || (!bench.is_lost && states_are_among(states, count)),
                      "seed %lu: a stub stands for a state that the program never had", seed);
        check_counts(&code, &plan, states, count);
    }
    planner_input_free(&code.input);
}

START_TEST(patched_code_counts_each_call_at_its_site)
{
    set_up();
    uint64_t first = strtoull(getenv("PLANNER_SEED") ?: "0", NULL, 10) * SEED_COUNT;
    for (uint64_t seed = first; seed < first + SEED_COUNT; seed++)
        check_counting(seed);
    /* These two keep flags across a call in ways that few seeds do. */
    check_counting(1176);
    check_counting(2477);
    ck_assert_uint_gt(bench.noted_jumps, SEED_COUNT / 50);
    ck_assert_uint_gt(bench.runtime_steps, 0);
}
END_TEST

/* Wherever a thread is taken out of a stub, its shadow stack must be the program's own. */
START_TEST(patched_code_keeps_a_shadow_stack_in_step)
{
    set_up();
    bench.shadow.is_on = true;
    for (uint64_t seed = 0; seed < 100; seed++) {
        check_seed(seed, seed % 3, true);
        ck_assert_msg(!bench.shadow.has_faulted, "seed %lu: a return has no call", seed);
    }
    ck_assert_uint_gt(bench.runtime_steps, 0);
}
END_TEST

/* A function that loops eax times, and maybe a tiny one after it. Neither has padding. */
struct loop_case {
    const char *bytes;
    size_t size, tiny_size;
};

#define LOOP_CASE(function, tiny)                                                                  \
    {                                                                                              \
        function tiny, sizeof function - 1, sizeof tiny - 1                                        \
    }
#define XOR_EDX "\x31\xd2"
#define ADD_EDX "\x83\xc2\x03"
#define MOVABS_RSI "\x48\xbe\x01\x02\x03\x04\x05\x06\x07\x08"
#define DEC_EAX_JNZ(distance) "\xff\xc8\x75" distance
#define RET "\xc3"
/* pushf never moves, so the windows on its two sides cannot become one. */
#define FENCE "\x9c\x9d"
#define FAR_EXIT FENCE ADD_EDX ADD_EDX RET
#define FIVE(code) code code code code code

static const struct loop_case LOOP_CASES[] = {
    /* The exit has no room but in the loop. */
    LOOP_CASE(ADD_EDX ADD_EDX ADD_EDX DEC_EAX_JNZ("\xf9") RET, ""),
    /* The loop leads back to the entry, or to just after it. */
    LOOP_CASE(FIVE(ADD_EDX) DEC_EAX_JNZ("\xed") FAR_EXIT, ""),
    LOOP_CASE(XOR_EDX FIVE(ADD_EDX) DEC_EAX_JNZ("\xed") FAR_EXIT, ""),
    /* The cheapest island for the tiny function is the long instruction in the loop. */
    LOOP_CASE(ADD_EDX ADD_EDX FENCE FIVE(XOR_EDX) MOVABS_RSI DEC_EAX_JNZ("\xf2") FAR_EXIT,
              XOR_EDX RET),
};

static unsigned steps_of_ten_rounds(void)
{
    bench.steps = 0;
    run(RANDOM_CODE_TEXT, 10, true);
    unsigned with_ten = bench.steps;
    bench.steps = 0;
    run(RANDOM_CODE_TEXT, 20, true);
    return bench.steps - with_ten;
}

static void check_loop(const struct loop_case *loop)
{
    static struct random_code code;
    code = (struct random_code){.input = {.high = RANDOM_CODE_SIZE, .whole = true}};
    uint8_t *text =
        memcpy(code.bytes + RANDOM_CODE_TEXT, loop->bytes, loop->size + loop->tiny_size);
    array_push(
        &code.input.segments,
        (struct code_segment){RANDOM_CODE_TEXT, loop->size + loop->tiny_size, text, true, false});
    array_push(
        &code.input.functions,
        (struct code_function){.address = RANDOM_CODE_TEXT, .size = loop->size, .wanted = true});
    if (loop->tiny_size)
        array_push(&code.input.functions,
                   (struct code_function){.address = RANDOM_CODE_TEXT + loop->size,
                                          .size = loop->tiny_size,
                                          .parent = 1,
                                          .wanted = true});
    CLEANUP(module_plan_free) struct module_plan plan = planner_run(&code.input);
    for (size_t i = 0; i < code.input.functions.count; i++)
        ck_assert_int_eq(plan.verdicts[i].coverage, COVERAGE_JUMP);

    load(&code);
    unsigned unpatched = steps_of_ten_rounds();
    uint64_t random = 1;
    patch_gradually(plan.plan, RANDOM_CODE_TEXT, 3, 0, &random);
    ck_assert_msg(steps_of_ten_rounds() == unpatched, "case %td", loop - LOOP_CASES);
    planner_input_free(&code.input);
}

START_TEST(probes_add_no_instruction_to_the_rounds_of_a_loop)
{
    set_up();
    for (size_t i = 0; i < COUNT_OF(LOOP_CASES); i++)
        check_loop(&LOOP_CASES[i]);
}
END_TEST

/* The short branch to a log sequence's slow path must reach, and that must lead back. */
static void check_slow_paths(const struct plan *plan)
{
    array_each(path, &plan->points) {
        if (path->role != POINT_SLOW_PATH)
            continue;
        size_t back = log_slow_path_returns_to(plan->stubs.items, path->offset);
        ck_assert(plan->points.items[array_count_up_to(&plan->points, offset, back) - 1].logs);
        ck_assert_uint_eq(back + (size_t)(int8_t)plan->stubs.items[back - 1], path->offset);
    }
}

START_TEST(damaged_code_gives_a_plan_within_bounds)
{
    static struct random_code code;
    for (uint64_t seed = 0; seed < 2000; seed++) {
        random_code_make(&code, seed);
        const struct code_segment *text = &code.input.segments.items[0];
        uint64_t random = seed;
        for (unsigned n = random_below(&random, (uint32_t)text->size); n; n /= 2) {
            link_addr address = text->address + random_below(&random, (uint32_t)text->size);
            code.bytes[address] = (uint8_t)random_below(&random, UINT8_MAX + 1);
            array_push(n % 2 ? &code.input.landing_pads : &code.input.pointers, address ^ n);
        }
        array_each(function, &code.input.functions) {
            function->switches = true;
            function->is_go = code.input.count_only = seed % 7 == 0;
            function->fragment = random_below(&random, 8) == 0;
            if (random_below(&random, 8) == 0)
                function->parent = random_below(&random, 32);
        }
        code.input.fixed_address = seed % 2;
        code.input.timed = seed % 3 == 0;
        code.input.retargets_calls = code.input.infers_returns = !code.input.timed;
        code.input.breakpoints = seed % 5 % 3;
        struct watch watch = {.address = text->address, .captures = CAPTURE_ORDER | CAPTURE_RESULT};
        code.input.watches = &watch;
        code.input.watch_count = seed % 4 != 0;
        code.input.whole = seed % 11 != 0;
        CLEANUP(module_plan_free) struct module_plan plan = planner_run(&code.input);
        if (plan.plan)
            check_slow_paths(plan.plan);
        for (size_t i = 0; plan.plan && i < plan.plan->patches.count; i++) {
            const struct patch *patch = &plan.plan->patches.items[i];
            ck_assert_uint_le(patch->address - text->address + patch->size, text->size);
            ck_assert_uint_lt(patch->stub, plan.plan->stubs.count);
        }
        planner_input_free(&code.input);
    }
}
END_TEST

int main(void)
{
    return RUN_TESTS(
        "planner", patched_code_behaves_and_logs_as_the_original,
        patched_code_counts_each_call_at_its_site, patched_code_keeps_a_shadow_stack_in_step,
        probes_add_no_instruction_to_the_rounds_of_a_loop, damaged_code_gives_a_plan_within_bounds);
}
