/* Compares the sampler's unwinder with libunwind-ptrace, which shares no code with it. That one is
 * misled by arm64's lazy binding, so there the programs have bound their functions before they are
 * traced. backtrace_test.c goes through lazy binding. */
#include <sys/prctl.h>
#include <sys/ptrace.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <time.h>

#include "launcher/modules/code_map.h"
#include "launcher/stacks/backtrace.h"
#include "symbols/unwind_ptrace.h"
#include "tests/programs/machine.h"
#include "tests/unit_support/run_tests.h"
#include "tests/unit_support/stopped.h"

#define SAMPLES 200
#define RUN_BETWEEN_SAMPLES_US 500
#define MAX_STEPS 3000
#define BINDS_FIRST BY_MACHINE(false, true)

struct comparison {
    pid_t pid;
    struct modules modules;
    struct space *space;
    struct code_map *code;
    struct backtrace backtrace;
    struct ptrace_unwinder *reference;
    unsigned begun_stacks, whole_stacks, signal_frames;
};

static bool find_code(void *code, target_addr address, struct unwind_code *out)
{
    const struct mapping *mapping = code_map_find(code, address);
    if (mapping)
        *out = (struct unwind_code){mapping->module ? mapping->module->image : NULL, mapping->bias};
    return mapping;
}

static void begin(struct comparison *comparison, pid_t pid)
{
    *comparison = (struct comparison){.pid = pid, .reference = ptrace_unwinder_create()};
    comparison->space = space_open(pid);
    comparison->code = code_map_open(comparison->space, &comparison->modules, pid);
}

/* libunwind-ptrace stops early in the vDSO, which on arm64 has the return from a signal, and in a
 * PLT that has no table. There only the frames that it gives are compared. */
static void compare_stacks(struct comparison *comparison)
{
    struct registers registers = registers_of_stopped(comparison->pid, comparison->code->space);
    backtrace_copy(&comparison->backtrace, comparison->code, comparison->pid, &registers, 0);
    ck_assert_msg(backtrace_unwind(&comparison->backtrace), "cut short at %#lx",
                  registers_pc(&registers));
    const unwind_frames *frames = &comparison->backtrace.frames;

    AUTO_ARRAY unwind_frames expected = {0};
    struct unwind_target target = {.context = comparison->code, .find_code = find_code};
    bool is_whole = unwind_ptrace(comparison->reference, comparison->pid, &target, &expected);
    ck_assert(is_whole ? frames->count == expected.count : frames->count >= expected.count);
    for (size_t i = 0; i < expected.count; i++) {
        const struct unwind_frame *ours = &frames->items[i], *theirs = &expected.items[i];
        /* On arm64, we show a thread at a system call instruction as being in that call. */
        bool is_past_call = BY_MACHINE(false, !i && ours->pc == theirs->pc + SYSCALL_SIZE &&
                                                  registers_syscall(&registers) >= 0);
        ck_assert_uint_eq(ours->pc, theirs->pc + (is_past_call ? SYSCALL_SIZE : 0));
        ck_assert(ours->cfa == theirs->cfa || (!is_whole && i + 1 == expected.count));
        comparison->signal_frames += is_whole && ours->signal_frame;
    }
    comparison->begun_stacks += expected.count > 0;
    comparison->whole_stacks += is_whole;
    comparison->signal_frames += BY_MACHINE(false, frames->count > expected.count &&
                                                       frames->items[expected.count].signal_frame);
}

static void end(struct comparison *comparison)
{
    if (waitpid(comparison->pid, NULL, WNOHANG) == 0 && kill(comparison->pid, SIGKILL) == 0)
        waitpid(comparison->pid, NULL, 0);
    ptrace_unwinder_free(comparison->reference);
    backtrace_free(&comparison->backtrace);
    code_map_free(comparison->code);
    space_release(comparison->space);
    modules_free(&comparison->modules);
}

/* The program must print something once it has loaded its libraries, and then keep busy. */
static void compare_samples_of(char *const *command)
{
    int output[2], status;
    ck_assert_int_eq(pipe(output), 0);
    pid_t pid = fork();
    if (!pid) {
        prctl(PR_SET_PDEATHSIG, SIGKILL);
        dup2(output[1], STDERR_FILENO);
        if (BINDS_FIRST)
            setenv("LD_BIND_NOW", "1", true);
        _exit(execvp(command[0], command));
    }
    close(output[1]);
    char ready;
    ck_assert_int_eq(read(output[0], &ready, 1), 1);
    ck_assert_int_eq(ptrace(PTRACE_SEIZE, pid, NULL, (long)PTRACE_O_EXITKILL), 0);
    static struct comparison comparison;
    begin(&comparison, pid);
    for (int i = 0; i < SAMPLES; i++) {
        usleep(RUN_BETWEEN_SAMPLES_US);
        ptrace(PTRACE_INTERRUPT, pid, NULL, NULL);
        ck_assert(waitpid(pid, &status, 0) == pid && WIFSTOPPED(status));
        compare_stacks(&comparison);
        ptrace(PTRACE_CONT, pid, NULL, NULL);
    }
    /* On arm64, a tenth of the samples or more may be in a PLT. */
    unsigned comparable = BY_MACHINE(SAMPLES, comparison.begun_stacks);
    ck_assert_uint_ge(comparable, SAMPLES / 2);
    ck_assert_uint_ge(comparison.whole_stacks, comparable * 9 / 10);
    end(&comparison);
    close(output[0]);
}

START_TEST(samples_of_bash_agree)
{
    compare_samples_of((char *[]){
        "bash", "-c", "f() { (($1)) && f $(($1 - 1)); }; echo >&2; while :; do f 9; done", NULL});
}
END_TEST

START_TEST(samples_of_python_agree)
{
    compare_samples_of((char *[]){"/usr/bin/python3", "-c",
                                  "import json, os, zlib\n"
                                  "os.write(2, b'.')\n"
                                  "while 1: zlib.compress(json.dumps([[1.5] * 9] * 99).encode())",
                                  NULL});
}
END_TEST

static void handle(int signal)
{
    char text[32];
    if (snprintf(text, sizeof text, "%d", signal) > 0)
        (void)getppid();
}

START_TEST(every_instruction_of_a_signal_handler_agrees)
{
    pid_t pid = fork();
    if (!pid) {
        sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle}, NULL);
        /* One function makes both system calls, so the first binds it for the second. */
        if ((!BINDS_FIRST || raise(SIGUSR1) == 0) &&
            syscall(SYS_ptrace, PTRACE_TRACEME, 0, NULL, NULL) == 0)
            (void)raise(SIGUSR1);
        syscall(SYS_exit_group, 0);
    }
    int status;
    waitpid(pid, &status, 0);
    ptrace(PTRACE_SETOPTIONS, pid, NULL, (long)PTRACE_O_EXITKILL);
    static struct comparison comparison;
    begin(&comparison, pid);
    for (int steps = 0; WIFSTOPPED(status) && steps < MAX_STEPS; steps++) {
        compare_stacks(&comparison);
        ptrace(PTRACE_SINGLESTEP, pid, NULL, WSTOPSIG(status) == SIGUSR1 ? (long)SIGUSR1 : 0L);
        waitpid(pid, &status, 0);
    }
    ck_assert_uint_gt(comparison.signal_frames, 200);
    end(&comparison);
}
END_TEST

/* Its CFA is an expression with a branch: the stack pointer plus a constant; DW_OP_skip 0. */
void trap_under_odd_rule(void);
__asm__(".pushsection .text\n"
        "trap_under_odd_rule:\n"
        ".cfi_startproc\n" BY_MACHINE(
            ".cfi_escape 0x0f, 5, 0x77, 8, 0x2f, 0, 0; int3\n",
            ".cfi_escape 0x0f, 5, 0x8f, 0, 0x2f, 0, 0; brk 0\n") "ret\n"
                                                                 ".cfi_endproc\n"
                                                                 ".popsection");

START_TEST(a_stopped_thread_is_unwound_past_a_rule_that_samples_are_not)
{
    pid_t pid = fork();
    if (!pid) {
        ptrace(PTRACE_TRACEME, 0, NULL, NULL);
        trap_under_odd_rule();
        _exit(0);
    }
    waitpid(pid, NULL, 0);
    static struct comparison comparison;
    begin(&comparison, pid);
    struct backtrace *backtrace = &comparison.backtrace;
    struct registers registers = registers_of_stopped(pid, comparison.code->space);
    backtrace_copy(backtrace, comparison.code, pid, &registers, 0);
    ck_assert(!backtrace_unwind(backtrace));
    ck_assert(backtrace_of_stopped(backtrace, comparison.code, pid, &registers));
    ck_assert_uint_gt(backtrace->frames.count, 4);
    end(&comparison);
}
END_TEST

int main(void)
{
    return RUN_TESTS("unwind_ptrace", samples_of_bash_agree, samples_of_python_agree,
                     every_instruction_of_a_signal_handler_agrees,
                     a_stopped_thread_is_unwound_past_a_rule_that_samples_are_not);
}
