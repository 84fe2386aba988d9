/* Reads and writes a stopped thread's registers, and makes up for what the kernel hides.
 *
 * Before it stops a thread for a signal or an interrupt, do_signal in arch/arm64/kernel/signal.c
 * forgets which call the thread was in. If that call is to be made again, it also moves the PC back
 * and puts the first argument in place of the result. It keeps that result to itself, and fails the
 * call with EINTR after all if a handler runs and the PC has stayed. It does not restart a call for
 * a result that the tracer has written. So:
 *
 *   A thread at an svc is shown as in that call, with the result that such calls are restarted by.
 *   A thread just past an svc is shown as leaving that call.
 *   A restart that the launcher asks for is done here. The launcher supplies its EINTR.
 *   A thread whose code cannot be read stops at every call, which shows all of this. */
#include "arch/aarch64/registers.h"

#include <linux/ptrace.h>
#include <sys/uio.h>
#include <time.h>
#include <unistd.h>

#include "arch/aarch64/ring_binding.h"
#include "base/kernel.h"

/* A handler that makes more calls than this is taken to have been left by a jump. */
#define CALLS_WATCHED_IN_HANDLER 64

/* The registers of 32-bit code. */
struct compat_registers {
    uint32_t low[13], sp, link, pc, state, first_argument;
};

bool registers_transfer(long request, tid_t tid, long set, void *bytes, size_t *size)
{
    struct iovec where = {bytes, *size};
    bool is_done = syscall(SYS_ptrace, request, (long)tid, set, &where) == 0;
    *size = where.iov_len;
    return is_done;
}

#define GET(tid, set, place)                                                                       \
    registers_transfer(PTRACE_GETREGSET, tid, set, place, &(size_t){sizeof *(place)})
#define SET(tid, set, place)                                                                       \
    registers_transfer(PTRACE_SETREGSET, tid, set, place, &(size_t){sizeof *(place)})

static bool is_svc_at(struct register_file file, target_addr address)
{
    uint32_t word;
    file.history->is_blind = !file.read(file.context, address, &word, sizeof word);
    return !file.history->is_blind && word == WORD_SVC;
}

static bool get_general(tid_t tid, struct registers *out)
{
    struct user_regs_struct *machine = &out->machine;
    size_t size = sizeof *machine;
    if (!registers_transfer(PTRACE_GETREGSET, tid, NT_PRSTATUS, machine, &size))
        return false;
    out->first_argument = machine->regs[X0];
    if (size == sizeof *machine)
        return true;
    struct compat_registers compat;
    memcpy(&compat, machine, sizeof compat);
    *machine = (struct user_regs_struct){.sp = compat.sp, .pc = compat.pc, .pstate = compat.state};
    for (size_t i = 0; i < COUNT_OF(compat.low); i++)
        machine->regs[i] = (uint64_t)(int32_t)compat.low[i];
    machine->regs[X30] = compat.link;
    out->first_argument = compat.first_argument;
    return true;
}

static bool set_general(tid_t tid, const struct registers *shown, struct user_regs_struct machine)
{
    if (registers_are_native(shown))
        return SET(tid, NT_PRSTATUS, &machine);
    struct compat_registers compat = {.sp = (uint32_t)machine.sp,
                                      .link = (uint32_t)machine.regs[X30],
                                      .pc = (uint32_t)machine.pc,
                                      .state = (uint32_t)machine.pstate,
                                      .first_argument = (uint32_t)shown->first_argument};
    for (size_t i = 0; i < COUNT_OF(compat.low); i++)
        compat.low[i] = (uint32_t)machine.regs[i];
    return SET(tid, NT_PRSTATUS, &compat);
}

/* The kernel keeps it as orig_x0, and shows it only at the entry of a call. It tells that kind of
 * stop by the stop's siginfo, which a tracer may write. */
static bool read_first_argument(tid_t tid, struct stop_history *history)
{
    siginfo_t own;
    if (syscall(SYS_ptrace, (long)PTRACE_GETSIGINFO, (long)tid, 0L, &own) < 0)
        return false;
    siginfo_t at_entry = own;
    struct ptrace_syscall_info call = {0};
    at_entry.si_code = PTRACE_EVENT_SECCOMP << 8 | SIGTRAP;
    syscall(SYS_ptrace, (long)PTRACE_SETSIGINFO, (long)tid, 0L, &at_entry);
    syscall(SYS_ptrace, (long)PTRACE_GET_SYSCALL_INFO, (long)tid, sizeof call, &call);
    syscall(SYS_ptrace, (long)PTRACE_SETSIGINFO, (long)tid, 0L, &own);
    history->kernel_argument = call.seccomp.args[0];
    return call.op == PTRACE_SYSCALL_INFO_SECCOMP;
}

bool registers_may_hide_restart(const struct registers *registers)
{
    const unsigned long long *argument = registers->machine.regs;
    return registers_result(registers) == -ERESTARTNOINTR &&
           (registers->syscall == SYS_nanosleep || registers->syscall == SYS_clock_nanosleep ||
            (registers->syscall == SYS_futex && argument[X3]));
}

/* The thread may also have been about to make the call for the first time. A call that never waits
 * must not fail for that, and registers_may_hide_restart names those that need more care. */
static int restart_code_of(const struct registers *shown)
{
    switch (shown->syscall) {
    case SYS_restart_syscall:
        return ERESTART_RESTARTBLOCK;
    case SYS_clock_nanosleep:
        return shown->machine.regs[X1] & TIMER_ABSTIME ? ERESTARTNOHAND : ERESTARTNOINTR;
    case SYS_ppoll:
    case SYS_pselect6:
    case SYS_rt_sigsuspend:
    case SYS_io_pgetevents:
    case SYS_msgrcv:
    case SYS_msgsnd:
        return ERESTARTNOHAND;
    case SYS_nanosleep:
    case SYS_futex:
    case SYS_clone:
    case SYS_clone3:
    case SYS_execve:
    case SYS_mlockall:
        return ERESTARTNOINTR;
    default:
        return ERESTARTSYS;
    }
}

static void leave_in_call(struct stop_history *history, const struct registers *registers)
{
    history->left = *registers;
    history->is_left = registers->syscall >= 0;
    history->left_kernel_argument = history->kernel_argument;
}

/* At a system call stop, the kernel shows in x7 which of the two stops it is. */
static bool is_where_left(const struct stop_history *history, const struct registers *now)
{
    struct user_regs_struct left = registers_to_resume(&history->left);
    left.regs[X7] = now->machine.regs[X7];
    return history->is_left && memcmp(&left, &now->machine, sizeof left) == 0;
}

static void show_as_left(const struct stop_history *history, struct registers *shown)
{
    uint64_t x7 = shown->machine.regs[X7];
    shown->machine = history->left.machine;
    shown->machine.regs[X7] = x7;
    shown->syscall = history->left.syscall;
    shown->first_argument = history->left.first_argument;
}

/* For a stop that is in no system call, as far as the kernel tells. */
static void show_call(struct register_file file, struct registers *shown)
{
    struct stop_history *history = file.history;
    target_addr pc = shown->machine.pc;
    long number = registers_next_syscall(shown);
    history->is_left = is_where_left(history, shown);
    if (history->is_left && registers_will_restart(&history->left)) {
        show_as_left(history, shown);
    } else if (is_svc_at(file, pc) && number >= 0) {
        shown->syscall = number;
        shown->machine.pc += WORD_SIZE;
        registers_set_result(shown, -restart_code_of(shown));
    } else if (number >= 0 && !history->has_returned &&
               (history->is_left || is_svc_at(file, pc - WORD_SIZE)) &&
               read_first_argument(file.tid, history)) {
        shown->syscall = number;
        shown->first_argument = history->kernel_argument;
        if (history->is_left && history->kernel_argument == history->left_kernel_argument)
            show_as_left(history, shown);
    }
}

/* After rt_sigreturn the kernel is in no call either, and may be just past an svc. */
static void watch_handler(struct stop_history *history, long entered)
{
    history->has_returned = history->calls_watched && entered == SYS_rt_sigreturn;
    history->calls_watched = history->has_returned    ? 0
                             : history->calls_watched ? history->calls_watched - 1
                                                      : 0;
}

bool registers_need_syscall_stops(const struct stop_history *history)
{
    return history->calls_watched || history->has_returned || history->is_blind;
}

bool registers_fetch(struct register_file file, struct registers *out)
{
    struct stop_history *history = file.history;
    *out = (struct registers){0};
    if (!get_general(file.tid, out) || !GET(file.tid, NT_ARM_SYSTEM_CALL, &history->kernel_syscall))
        return false;
    out->syscall = history->kernel_syscall;
    history->syscall_stop = PTRACE_SYSCALL_INFO_NONE;
    syscall(SYS_ptrace, (long)PTRACE_GET_SYSCALL_INFO, (long)file.tid, sizeof history->syscall_stop,
            &history->syscall_stop);
    if (!registers_are_native(out)) {
        history->fetched = *out;
        return true;
    }

    if (history->syscall_stop == PTRACE_SYSCALL_INFO_ENTRY) {
        watch_handler(history, out->syscall);
        history->is_left = false;
        history->kernel_argument = out->first_argument;
    } else if (history->syscall_stop == PTRACE_SYSCALL_INFO_EXIT && out->syscall >= 0) {
        read_first_argument(file.tid, history);
        out->first_argument = history->kernel_argument;
        if (!is_where_left(history, out))
            leave_in_call(history, out);
    } else if (history->syscall_stop == PTRACE_SYSCALL_INFO_NONE && out->syscall < 0) {
        show_call(file, out);
    }
    GET(file.tid, NT_ARM_TLS, &out->thread_pointer);
    out->ring = ring_binding_follow(file.directory, &history->binding, out->thread_pointer);
    history->fetched = *out;
    return true;
}

static void store_ring(struct register_file file, const struct registers *registers)
{
    struct registers *fetched = &file.history->fetched;
    if (registers->ring == fetched->ring && registers->ring)
        return;
    uint64_t pointer = ring_binding_set(file.directory, &file.history->binding,
                                        fetched->thread_pointer, registers->ring);
    if (pointer != fetched->thread_pointer)
        SET(file.tid, NT_ARM_TLS, &pointer);
    fetched->thread_pointer = pointer;
    fetched->ring = registers->ring;
}

/* After an exit stop the kernel restarts a call by itself, with the first argument that it has. */
static bool kernel_can_restart(const struct stop_history *history, const struct registers *wanted)
{
    return history->syscall_stop == PTRACE_SYSCALL_INFO_EXIT && history->kernel_syscall >= 0 &&
           wanted->first_argument == history->kernel_argument &&
           wanted->syscall == registers_next_syscall(wanted);
}

static bool is_as_fetched(const struct stop_history *history, const struct registers *wanted)
{
    return wanted->syscall == history->fetched.syscall &&
           memcmp(&wanted->machine, &history->fetched.machine, sizeof wanted->machine) == 0;
}

bool registers_store(struct register_file file, const struct registers *registers)
{
    struct stop_history *history = file.history;
    struct user_regs_struct machine = registers->machine;
    int number = history->kernel_syscall;
    if (history->syscall_stop == PTRACE_SYSCALL_INFO_ENTRY) {
        number = (int)registers->syscall;
        machine.regs[X0] = number < 0 ? machine.regs[X0] : registers->first_argument;
    } else if (registers_will_restart(registers) && !kernel_can_restart(history, registers)) {
        machine = registers_to_resume(registers);
        number = -1;
    } else if (registers->syscall < 0) {
        number = -1;
    }
    if (!is_as_fetched(history, registers)) {
        leave_in_call(history, registers);
        history->fetched.machine = registers->machine;
        history->fetched.syscall = registers->syscall;
    }
    if (registers_are_native(registers))
        store_ring(file, registers);

    /* Should the launcher die in between, a call that is yet to run has all its arguments. */
    bool is_stored = set_general(file.tid, registers, machine);
    if (number != history->kernel_syscall)
        SET(file.tid, NT_ARM_SYSTEM_CALL, &number);
    history->kernel_syscall = number;
    return is_stored;
}

bool registers_before_signal(struct stop_history *history, const struct registers *registers)
{
    int64_t code = -registers_result(registers);
    history->signal_finds_call = registers->syscall >= 0;
    return history->is_left && (code == ERESTARTNOHAND || code == ERESTART_RESTARTBLOCK);
}

void registers_enter_handler(struct stop_history *history)
{
    history->is_left = history->has_returned = false;
    if (history->signal_finds_call)
        history->calls_watched = CALLS_WATCHED_IN_HANDLER;
}
