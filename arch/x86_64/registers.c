#include "arch/registers.h"

#include <sys/ptrace.h>

#include "arch/frame.h"
#include "arch/ring.h"

#define USER_CS_64 0x33
#define SLOT(name) (offsetof(struct user_regs_struct, name) / sizeof(unsigned long long))

static const uint8_t FUNCTION_ARGUMENTS[] = {SLOT(rdi), SLOT(rsi), SLOT(rdx),
                                             SLOT(rcx), SLOT(r8),  SLOT(r9)};
static const uint8_t SYSCALL_ARGUMENTS[] = {SLOT(rdi), SLOT(rsi), SLOT(rdx),
                                            SLOT(r10), SLOT(r8),  SLOT(r9)};

bool registers_fetch(struct register_file file, struct registers *out)
{
    return ptrace(PTRACE_GETREGS, file.tid, NULL, &out->machine) == 0;
}

bool registers_store(struct register_file file, const struct registers *registers)
{
    return ptrace(PTRACE_SETREGS, file.tid, NULL, &registers->machine) == 0;
}

bool registers_before_signal(struct stop_history *history, const struct registers *registers)
{
    (void)history, (void)registers;
    return false;
}

void registers_enter_handler(struct stop_history *history)
{
    (void)history;
}

bool registers_need_syscall_stops(const struct stop_history *history)
{
    (void)history;
    return false;
}

bool registers_may_hide_restart(const struct registers *registers)
{
    (void)registers;
    return false;
}

target_addr registers_pc(const struct registers *registers)
{
    return registers->machine.rip;
}

void registers_set_pc(struct registers *registers, target_addr pc)
{
    registers->machine.rip = pc;
}

target_addr registers_sp(const struct registers *registers)
{
    return registers->machine.rsp;
}

void registers_set_sp(struct registers *registers, target_addr sp)
{
    registers->machine.rsp = sp;
}

target_addr registers_ring(const struct registers *registers)
{
    return registers->machine.gs_base ? registers->machine.gs_base + RING_ORIGIN : 0;
}

void registers_set_ring(struct registers *registers, target_addr ring)
{
    registers->machine.gs_base = ring ? ring - RING_ORIGIN : 0;
}

bool registers_are_native(const struct registers *registers)
{
    return registers->machine.cs == USER_CS_64;
}

uint64_t registers_argument(const struct registers *registers, unsigned index)
{
    return ((const unsigned long long *)&registers->machine)[FUNCTION_ARGUMENTS[index]];
}

uint64_t registers_go_argument(const struct registers *registers, unsigned index)
{
    const uint64_t arguments[] = {registers->machine.rax, registers->machine.rbx,
                                  registers->machine.rcx};
    return arguments[index];
}

long registers_syscall(const struct registers *registers)
{
    return (long)registers->machine.orig_rax;
}

uint64_t registers_syscall_argument(const struct registers *registers, unsigned index)
{
    return ((const unsigned long long *)&registers->machine)[SYSCALL_ARGUMENTS[index]];
}

void registers_set_syscall_argument(struct registers *registers, unsigned index, uint64_t value)
{
    ((unsigned long long *)&registers->machine)[SYSCALL_ARGUMENTS[index]] = value;
}

long registers_next_syscall(const struct registers *registers)
{
    return (long)registers->machine.rax;
}

int64_t registers_result(const struct registers *registers)
{
    return (int64_t)registers->machine.rax;
}

void registers_set_result(struct registers *registers, int64_t result)
{
    registers->machine.rax = (uint64_t)result;
}

bool registers_follow_syscall(const struct registers *registers, memory_reader *read, void *context)
{
    uint8_t code[SYSCALL_SIZE];
    return registers_are_native(registers) &&
           read(context, registers->machine.rip - SYSCALL_SIZE, code, sizeof(code)) &&
           code[0] == 0x0f && code[1] == 0x05;
}

void registers_repeat_syscall(struct registers *registers, long number)
{
    registers->machine.rip -= SYSCALL_SIZE;
    registers->machine.rax = (uint64_t)number;
}

void registers_skip_syscall(struct registers *registers)
{
    registers->machine.orig_rax = UINT64_MAX;
}

struct frame_registers frame_registers_of(const struct registers *registers)
{
    const struct user_regs_struct *m = &registers->machine;
    return (struct frame_registers){
        .values = {m->rax, m->rdx, m->rcx, m->rbx, m->rsi, m->rdi, m->rbp, m->rsp, m->r8, m->r9,
                   m->r10, m->r11, m->r12, m->r13, m->r14, m->r15, m->rip},
        .known = FRAME_ALL_KNOWN,
    };
}

struct lost_registers *registers_keep_lost(tid_t tid)
{
    (void)tid;
    return NULL;
}

void registers_put_back(tid_t tid, struct lost_registers *lost)
{
    (void)tid, (void)lost;
}
