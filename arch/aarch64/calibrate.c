#include "arch/calibrate.h"

#include <sys/mman.h>

#include "arch/aarch64/ring_binding.h"
#include "arch/aarch64/sequence.h"
#include "base/kernel.h"
#include "base/memory.h"

/* A caller and its function, which is empty. Returns its offset. */
static size_t emit_caller(struct assembler *assembler, bool probed)
{
    byte_array *code = &assembler->plan->stubs;
    size_t start = code->count;
    emit(code, asm_mov(X1, X30));
    size_t call = emit_forward(code, asm_bl(0));
    emit(code, asm_add_constant(X0, X0, -1));
    aim_branch(code, emit_forward(code, asm_cbnz(X0)), call);
    emit(code, asm_mov(X30, X1));
    emit(code, asm_ret(X30));
    land_branch(code, call);
    for (unsigned i = 0; probed && i < 2; i++) {
        land_branch(code, emit_forward(code, asm_b(0)));
        assembler_log(assembler, 0, i ? EVENT_EXIT : EVENT_ENTER, 1, NULL);
    }
    emit(code, asm_ret(X30));
    return start;
}

static bool write_own(void *context, target_addr address, const void *bytes, size_t size)
{
    (void)context;
    return memcpy((void *)address, bytes, size); // NOLINT(performance-no-int-to-ptr)
}

static void list_own_thread(target_addr address, struct ring_header *ring)
{
    struct ring_directory *directory = ring_directory_open(address, write_own, NULL);
    struct ring_binding binding = {0};
    ring_binding_set(directory, &binding, (uintptr_t)__builtin_thread_pointer(),
                     (uintptr_t)(ring + 1));
    ring_directory_close(directory);
}

uint64_t calibrate_probe_cost(unsigned shift)
{
    struct assembler assembler = {NEW(struct plan), .timed = true};
    array_push(&assembler.plan->groups, (struct stub_group){0});
    assembler_emit_runtime(&assembler);
    size_t bare_at = emit_caller(&assembler, false), probed_at = emit_caller(&assembler, true);
    size_t code_size = page_ceiling(assembler.plan->stubs.count);
    size_t size = code_size + RING_DATA + RING_SEGMENT_SIZE + RING_DIRECTORY_SIZE;
    uint8_t *code = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    uint64_t cost = 0;
    if (code != MAP_FAILED) {
        struct ring_header *ring = (struct ring_header *)(code + code_size);
        struct placed_plan placed = {assembler.plan, .groups_at = {(uintptr_t)code},
                                     .directory = (uintptr_t)(ring + 1) + RING_SEGMENT_SIZE};
        plan_place_stubs(&placed, code);
        list_own_thread(placed.directory, ring);
        __builtin___clear_cache((char *)code, (char *)code + code_size);
        if (mprotect(code, code_size, PROT_READ | PROT_EXEC) == 0)
            cost = calibrate_compare(code + probed_at, code + bare_at, ring, shift);
        munmap(code, size);
    }
    assembler_free(&assembler);
    plan_free(assembler.plan);
    return cost;
}
