#include "arch/calibrate.h"

#include <asm/prctl.h>
#include <sys/mman.h>
#include <sys/syscall.h>

#include "arch/ring.h"
#include "arch/x86_64/emit.h"
#include "arch/x86_64/log.h"
#include "base/kernel.h"
#include "base/memory.h"

/* From a function to its stub, in a cache line of its own. */
#define STUB_DISTANCE 128

/* A caller and its function, which is empty. The call is direct, as most are: the time of an
 * indirect one would hide behind the probes, and they would seem cheaper by that much. */
static void emit_caller(byte_array *code, bool probed)
{
    const struct encoded count_down = asm_dec(REGISTER_RDI);
    emit(code, asm_call(count_down.size + SHORT_JUMP_SIZE + RETURN_SIZE));
    emit(code, count_down);
    emit(code, asm_short_jump(CONDITION_NOT_ZERO,
                              (int8_t) - (JUMP_SIZE + count_down.size + SHORT_JUMP_SIZE)));
    emit(code, asm_ret());
    if (probed) {
        emit(code, asm_jump(ALWAYS, STUB_DISTANCE));
        emit_breakpoints(code, STUB_DISTANCE);
        log_emit(code, (struct log_shape){.kind = EVENT_ENTER, .timed = true}, 1, NULL);
        log_emit(code, (struct log_shape){.kind = EVENT_EXIT, .timed = true}, 1, NULL);
    }
    emit(code, asm_ret());
}

uint64_t calibrate_probe_cost(unsigned shift)
{
    AUTO_ARRAY byte_array code = {0};
    emit_caller(&code, false);
    size_t probed_at = code.count;
    emit_caller(&code, true);
    const size_t size = page_bytes() + RING_DATA + RING_SEGMENT_SIZE;
    uint8_t *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return 0;
    memcpy(page, code.items, code.count);

    uint64_t cost = 0;
    struct ring_header *ring = (struct ring_header *)(page + page_bytes());
    if (mprotect(page, page_bytes(), PROT_READ | PROT_EXEC) == 0 &&
        syscall(SYS_arch_prctl, ARCH_SET_GS, (uintptr_t)(ring + 1) - RING_ORIGIN) == 0) {
        cost = calibrate_compare(page + probed_at, page, ring, shift);
        syscall(SYS_arch_prctl, ARCH_SET_GS, 0);
    }
    munmap(page, size);
    return cost;
}
