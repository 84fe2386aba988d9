#include <sys/ptrace.h>
#include <sys/wait.h>
#include <time.h>

#include "launcher/modules/code_map.h"
#include "launcher/stacks/backtrace.h"
#include "launcher/stacks/recursion.h"
#include "tests/unit_support/run_tests.h"
#include "tests/unit_support/stopped.h"

#define MAX_STEPS 30000
#define SITES 6

static void handle(int signal)
{
    char text[32];
    if (snprintf(text, sizeof text, "%d %g", signal, (double)time(NULL)) > 0)
        clock_gettime(CLOCK_MONOTONIC, &(struct timespec){0});
}

/* Runs through lazy binding, libc, a signal frame and the vDSO. */
static void be_stepped(void)
{
    sigaction(SIGUSR1, &(struct sigaction){.sa_handler = handle}, NULL);
    ptrace(PTRACE_TRACEME, 0, NULL, NULL);
    kill(getpid(), SIGSTOP);
    _exit(raise(SIGUSR1));
}

START_TEST(every_instruction_unwinds_to_the_same_root)
{
    pid_t child = fork();
    if (!child)
        be_stepped();
    int status, steps = 0, in_handler = 0;
    waitpid(child, &status, 0);
    ptrace(PTRACE_SETOPTIONS, child, NULL, (long)PTRACE_O_EXITKILL);
    struct modules modules = {0};
    struct space *space = space_open(child);
    struct code_map *code = code_map_open(space, &modules, child);
    static struct backtrace backtrace;
    target_addr top = 0;
    for (; WIFSTOPPED(status) && steps < MAX_STEPS; steps++) {
        struct registers registers = registers_of_stopped(child, code->space);
        backtrace_copy(&backtrace, code, child, &registers, 0);
        ck_assert_msg(backtrace_unwind(&backtrace), "cut short at %#lx", registers_pc(&registers));
        target_addr cfa = array_last(&backtrace.frames)[-1].cfa;
        top = top ?: cfa;
        ck_assert_uint_eq(cfa, top);
        array_each(frame, &backtrace.frames)
            in_handler += frame->signal_frame;
        ptrace(PTRACE_SINGLESTEP, child, NULL, WSTOPSIG(status) == SIGUSR1 ? (long)SIGUSR1 : 0L);
        waitpid(child, &status, 0);
    }
    ck_assert_int_gt(in_handler, 500);
    backtrace_free(&backtrace);
    code_map_free(code);
    space_release(space);
    modules_free(&modules);
}
END_TEST

START_TEST(folding_keeps_every_site_and_invents_no_call)
{
    unsigned short seed[3] = {1, 1, 2};
    for (int round = 0; round < 300; round++) {
        AUTO_ARRAY unwind_frames frames = {0};
        bool calls[SITES][SITES] = {0};
        unsigned sites = 0, kept_sites = 0;
        for (target_addr pc = 0; frames.count < 2000;) {
            target_addr caller = (pc + (nrand48(seed) % 50 ? 1 : 3)) % (2 + round % (SITES - 1));
            array_push(&frames, (struct unwind_frame){.pc = pc});
            calls[caller][pc] = true;
            sites |= 1U << pc;
            pc = caller;
        }
        target_addr root = array_last(&frames)->pc;
        recursion_fold(&frames);
        ck_assert(frames.count < 60 && frames.items[0].pc == 0 && array_last(&frames)->pc == root);
        array_each(frame, &frames) {
            kept_sites |= 1U << frame->pc;
            ck_assert(frame == frames.items || calls[frame->pc][frame[-1].pc]);
        }
        ck_assert_uint_eq(kept_sites, sites);
    }
}
END_TEST

int main(void)
{
    return RUN_TESTS("backtrace", every_instruction_unwinds_to_the_same_root,
                     folding_keeps_every_site_and_invents_no_call);
}
