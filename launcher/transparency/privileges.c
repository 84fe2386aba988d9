#include "launcher/transparency/privileges.h"

#include <fcntl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "arch/abi.h"
#include "base/clock.h"
#include "launcher/modules/code_map.h"
#include "launcher/target/inject.h"
#include "launcher/target/procfs.h"
#include "launcher/target/program.h"

/* A loader or a C library makes its first system call within microseconds. */
#define FIRST_CALL_NS (2 * NS_PER_S)
#define POLL_US 20

/* This far below the first stack pointer, the stack is mapped, zero, and not yet in use. */
#define SCRATCH_DEPTH (64 << 10)

/* In words. */
#define ROBUST_LIST_HEAD_SIZE 3

static bool is_readable(const struct thread *thread)
{
    return space_memory_is_readable(thread->process->space->memory);
}

static bool forgoes_privileges(tid_t tid)
{
    AUTO_FREE char *status = procfs_read(tid, "status", NULL);
    return procfs_field(status, "NoNewPrivs", 10, 0);
}

/* Of a file that is not readable, the kernel does not even tell the name. */
static bool may_gain_privileges(pid_t pid)
{
    AUTO_FREE char *link = memory_format("/proc/%d/exe", pid);
    if (geteuid() == 0 || (access(link, F_OK) == 0 && !program_gains_privileges(link)))
        return false;
    return !forgoes_privileges(pid);
}

bool privileges_need_untraced_exec(struct thread *thread)
{
    char name[PATH_MAX] = "";
    space_read_some(thread->process->space, registers_argument(thread_registers(thread), 0), name,
                    sizeof name - 1);
    AUTO_FREE char *path =
        memory_format("/proc/%d/%s/%s", thread->tid, name[0] == '/' ? "root" : "cwd", name);
    return access(path, R_OK) != 0 && access(path, X_OK) == 0 && program_gains_privileges(path) &&
           !forgoes_privileges(thread->tid);
}

/* The stack starts with the number of arguments, and then has the two lists. */
static bool describe_exec(struct thread *thread, target_addr path, struct abi_call *out)
{
    size_t size = 0, count = 0;
    AUTO_FREE char *command = procfs_read(thread->tid, "cmdline", &size);
    for (size_t i = 0; i < size; i++)
        count += !command[i];
    const struct abi *abi = abi_of(thread_registers(thread));
    target_addr arguments = registers_sp(thread_registers(thread)) + abi->word_size;
    *out =
        (struct abi_call){abi->execve, {path, arguments, arguments + (count + 1) * abi->word_size}};
    return command != NULL;
}

static bool repeat_by_injection(struct thread *thread, const struct module *executable)
{
    struct abi_call exec;
    if (!describe_exec(thread, 0, &exec))
        return false;
    INJECTION(injection, thread, true);
    target_addr path = inject_string(&injection, executable->path);
    return inject_and_detach(
        &injection, (struct remote_call){SYS_execve, {path, exec.arguments[1], exec.arguments[2]}});
}

/* Runs the thread to the entry or the exit of a system call. False if it has stopped for another
 * reason, or died. A death is left for the main loop. No signal can have a handler yet. */
static bool run_to_call(struct thread *thread, bool entry)
{
    uint64_t deadline = clock_now_ns() + FIRST_CALL_NS;
    thread_restart(thread, PTRACE_SYSCALL, 0);
    for (;;) {
        siginfo_t info = {0};
        if (waitid(P_PID, (id_t)thread->tid, &info, WSTOPPED | WNOHANG | __WALL) < 0)
            return false;
        if (!info.si_pid) {
            if (clock_now_ns() > deadline)
                thread_interrupt(thread);
            usleep(POLL_US);
            continue;
        }
        struct stop stop = stop_classify(W_STOPCODE(info.si_status));
        if (stop.kind == STOP_SYSCALL && thread_enters_syscall(thread) == entry)
            return true;
        if (stop.kind != STOP_SYSCALL && stop.kind != STOP_SIGNAL)
            return false;
        thread_restart(thread, PTRACE_SYSCALL, stop.kind == STOP_SIGNAL ? stop.signal : 0);
    }
}

/* At the entry of the thread's own call: makes `call` first, and comes back. False if it fails. */
static bool call_first(struct thread *thread, struct abi_call call)
{
    struct registers own = *thread_registers(thread);
    abi_replace_call(thread_change_registers(thread), call);
    if (!run_to_call(thread, false))
        return false;
    bool succeeded = (int32_t)registers_result(thread_registers(thread)) >= 0;
    registers_repeat_syscall(&own, registers_syscall(&own));
    *thread_change_registers(thread) = own;
    return run_to_call(thread, true) && succeeded;
}

/* The launcher may set the thread's registers, but not touch its memory. So the thread looks up its
 * own path. The name of the link gets into memory a word at a time, as the address of the thread's
 * robust list, which the kernel keeps unchecked and writes wherever it is asked to. */
static bool have_thread_write_path(struct thread *thread, target_addr path)
{
    static const char LINK[2 * sizeof(uint64_t)] = "/proc/self/exe";
    const struct abi *abi = abi_of(thread_registers(thread));
    target_addr link = path - sizeof LINK, unused = link - abi->word_size;
    for (size_t i = 0; i < sizeof LINK; i += abi->word_size) {
        struct abi_call set = {abi->set_robust_list, {0, ROBUST_LIST_HEAD_SIZE * abi->word_size}};
        memcpy(&set.arguments[0], LINK + i, abi->word_size);
        if (!call_first(thread, set) ||
            !call_first(thread, (struct abi_call){abi->get_robust_list, {0, link + i, unused}}))
            return false;
    }
    return call_first(thread, (struct abi_call){abi->readlinkat,
                                                {(uint64_t)AT_FDCWD, link, path, PATH_MAX}}) &&
           call_first(thread, (struct abi_call){abi->faccessat, {(uint64_t)AT_FDCWD, path, X_OK}});
}

static bool write_path(const struct thread *thread, target_addr path)
{
    AUTO_FREE char *link = memory_format("/proc/%d/exe", thread->tid);
    AUTO_FREE char *text = realpath(link, NULL);
    return text && space_write(thread->process->space, path, text, strlen(text) + 1);
}

/* Where no code can be injected, the program's first system call is turned into the exec. A process
 * that must outlive the launcher cannot make other calls before that, since nothing would restore
 * its registers if the launcher were killed. */
static void repeat_at_first_call(struct thread *thread)
{
    target_addr path = page_floor(registers_sp(thread_registers(thread))) - SCRATCH_DEPTH;
    struct abi_call exec;
    if ((is_readable(thread) || !thread->process->attached) && describe_exec(thread, path, &exec) &&
        run_to_call(thread, true) &&
        (is_readable(thread) ? write_path(thread, path) : have_thread_write_path(thread, path)))
        abi_replace_call(thread_change_registers(thread), exec);
}

/* Nothing could be named in any other program, and its stops could not be hidden from it. */
static bool can_be_profiled(struct thread *thread)
{
    return is_readable(thread) && registers_are_native(thread_registers(thread));
}

/* False if the thread is still traced. */
static bool repeat_exec(struct thread *thread, const struct module *executable)
{
    if (can_be_profiled(thread))
        return executable && repeat_by_injection(thread, executable);
    repeat_at_first_call(thread);
    thread_restart(thread, PTRACE_DETACH, 0);
    return true;
}

void privileges_detach_unwanted(pid_t pid, bool attached, struct modules *modules)
{
    bool detached = false;
    if (may_gain_privileges(pid)) {
        struct process process = {.pid = pid, .attached = attached, .space = space_open(pid)};
        struct code_map *code = code_map_open(process.space, modules, pid);
        struct thread thread;
        thread_init(&thread, &process, pid, THREAD_STOPPED);
        detached = repeat_exec(&thread, code->executable);
        thread_end(&thread);
        code_map_free(code);
        space_release(process.space);
    }
    if (!detached)
        ptrace(PTRACE_DETACH, pid, NULL, NULL);
}

bool privileges_detach_at_exec(struct thread *thread, const struct module *executable,
                               struct recording_writer *writer)
{
    const struct process *process = thread->process;
    bool needs_repeat = may_gain_privileges(thread->tid);
    if (!can_be_profiled(thread)) {
        AUTO_FREE char *note = memory_format(
            "%s was not profiled: it is not a readable 64-bit program.", process->command);
        recording_mark_incomplete(writer, note);
        if (!needs_repeat || !repeat_exec(thread, executable))
            thread_restart(thread, PTRACE_DETACH, 0);
        return true;
    }
    if (!needs_repeat || !executable)
        return false;
    bool detached = repeat_exec(thread, executable);
    AUTO_FREE char *note =
        memory_format(detached ? "%s was not profiled, so that it could have its privileges."
                               : "%s ran without its privileges, because it was traced.",
                      executable->path);
    (detached ? recording_mark_incomplete : recording_add_note)(writer, note);
    return detached;
}
