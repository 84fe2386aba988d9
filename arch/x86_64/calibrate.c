#include "arch/calibrate.h"

#include <asm/prctl.h>
#include <sys/mman.h>
#include <sys/param.h>
#include <sys/syscall.h>

#include "arch/ring.h"
#include "arch/ticks.h"
#include "arch/x86_64/log.h"
#include "base/kernel.h"
#include "base/memory.h"

/* Few enough that the events stay in one segment, so that the runtime is never called. */
#define CALLS_PER_ROUND 256
#define ROUNDS 24

#define OP_RET 0xc3

/* An empty function with both its probes. */
static void emit_probed_function(byte_array *code)
{
    log_emit(code, (struct log_shape){.kind = EVENT_ENTER, .timed = true}, 1, NULL);
    log_emit(code, (struct log_shape){.kind = EVENT_EXIT, .timed = true}, 1, NULL);
    array_push(code, OP_RET);
}

/* The fastest round is the one that nothing disturbed. */
static uint64_t fastest_round(void (*function)(void), struct ring_header *ring)
{
    uint64_t fastest = UINT64_MAX;
    for (unsigned round = 0; round < ROUNDS; round++) {
        ring->position = RING_ORIGIN + RING_SLACK;
        uint64_t start = ticks_now();
        for (unsigned call = 0; call < CALLS_PER_ROUND; call++)
            function();
        fastest = MIN(fastest, ticks_now() - start);
    }
    return fastest;
}

uint64_t calibrate_probe_cost(unsigned shift)
{
    AUTO_ARRAY byte_array code = {0};
    emit_probed_function(&code);
    const size_t size = PAGE_BYTES + RING_DATA + RING_SEGMENT_SIZE;
    uint8_t *page = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    if (page == MAP_FAILED)
        return 0;
    memcpy(page, code.items, code.count);

    uint64_t cost = 0;
    struct ring_header *ring = (struct ring_header *)(page + PAGE_BYTES);
    if (mprotect(page, PAGE_BYTES, PROT_READ | PROT_EXEC) == 0 &&
        syscall(SYS_arch_prctl, ARCH_SET_GS, (uintptr_t)(ring + 1) - RING_ORIGIN) == 0) {
        uint64_t probed = fastest_round((void (*)(void))page, ring);
        uint64_t bare = fastest_round((void (*)(void))(page + code.count - 1), ring);
        cost = ((probed - MIN(bare, probed)) << shift) / (2 * (uint64_t)CALLS_PER_ROUND);
        syscall(SYS_arch_prctl, ARCH_SET_GS, 0);
    }
    munmap(page, size);
    return cost;
}
