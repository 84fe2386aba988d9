/* A system call zeroes the predicates and the upper bits of the scalable vectors, and ends
 * streaming mode. A program expects that of its own calls, but an injected one can come at any
 * instruction. */
#include <sys/ptrace.h>

#include "arch/aarch64/registers.h"
#include "base/cleanup.h"
#include "base/memory.h"

#define NOTE_STREAMING_VECTORS 0x40b /* NT_ARM_SSVE, which older C libraries lack. */
#define HAS_SCALABLE_STATE 1         /* SVE_PT_REGS_SVE */

/* The kernel's struct user_sve_header. */
struct header {
    uint32_t size, max_size;
    uint16_t vector_length, max_vector_length, flags, reserved;
};

struct lost_registers {
    long note;
    size_t size;
    uint8_t bytes[];
};

static struct lost_registers *read_if_in_use(tid_t tid, long note)
{
    struct header header = {0};
    if (!registers_transfer(PTRACE_GETREGSET, tid, note, &header, &(size_t){sizeof header}) ||
        !(header.flags & HAS_SCALABLE_STATE))
        return NULL;
    AUTO_FREE struct lost_registers *lost = memory_alloc(sizeof *lost + header.size, 1);
    *lost = (struct lost_registers){note, header.size};
    return registers_transfer(PTRACE_GETREGSET, tid, note, lost->bytes, &(size_t){lost->size})
               ? TAKE(lost)
               : NULL;
}

struct lost_registers *registers_keep_lost(tid_t tid)
{
    return read_if_in_use(tid, NOTE_STREAMING_VECTORS) ?: read_if_in_use(tid, NT_ARM_SVE);
}

void registers_put_back(tid_t tid, struct lost_registers *lost)
{
    if (lost)
        registers_transfer(PTRACE_SETREGSET, tid, lost->note, lost->bytes, &(size_t){lost->size});
}
