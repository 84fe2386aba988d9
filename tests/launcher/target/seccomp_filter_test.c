/* Compares the verdicts on random filters with the kernel's own. */
#include <errno.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>

#include "launcher/target/seccomp_filter.h"
#include "tests/unit_support/random.h"
#include "tests/unit_support/run_tests.h"

#define STEPS 12

#define ADD(filter, ...) array_push(filter, (struct sock_filter)__VA_ARGS__)

/* Its jumps pass over one instruction at most. */
static struct sock_filter random_step(uint64_t *random)
{
    static const uint16_t CALCULATIONS[] = {BPF_ADD, BPF_SUB, BPF_MUL, BPF_AND, BPF_OR, BPF_XOR};
    static const uint16_t WITH_CONSTANT[] = {BPF_DIV, BPF_LSH, BPF_RSH, BPF_NEG};
    static const uint16_t TESTS[] = {BPF_JEQ, BPF_JGT, BPF_JGE, BPF_JSET};
    static const uint16_t MOVES[] = {
        BPF_ST,           BPF_STX,           BPF_LD | BPF_MEM,   BPF_LDX | BPF_MEM,
        BPF_LD | BPF_LEN, BPF_LDX | BPF_IMM, BPF_MISC | BPF_TAX, BPF_MISC | BPF_TXA};
    uint16_t source = random_below(random, 2) ? BPF_X : BPF_K;
    uint32_t small = 1 + random_below(random, 7), pick = random_below(random, 24);
    switch (random_below(random, 5)) {
    case 0:
        return (struct sock_filter){BPF_LD | BPF_ABS,
                                    .k = offsetof(struct seccomp_data, args) + pick % 4 * 4};
    case 1:
        return (struct sock_filter){BPF_ALU | CALCULATIONS[pick % 6] | source, .k = small};
    case 2:
        return (struct sock_filter){BPF_ALU | WITH_CONSTANT[pick % 4], .k = small};
    case 3:
        return (struct sock_filter){BPF_JMP | TESTS[pick % 4] | source, small % 2, !(small % 2),
                                    small};
    default:
        return (struct sock_filter){MOVES[pick % 8], .k = 0};
    }
}

/* It judges only getppid, by the lowest bit of what it has calculated. */
static seccomp_filter random_filter(uint64_t *random)
{
    seccomp_filter filter = {0};
    ADD(&filter, BPF_STMT(BPF_LD | BPF_ABS, offsetof(struct seccomp_data, nr)));
    ADD(&filter, BPF_STMT(BPF_ST, 0));
    ADD(&filter, BPF_JUMP(BPF_JMP | BPF_JEQ, SYS_getppid, 1, 0));
    ADD(&filter, BPF_STMT(BPF_RET, SECCOMP_RET_ALLOW));
    for (unsigned i = 0; i < STEPS; i++)
        array_push(&filter, random_step(random));
    ADD(&filter, BPF_STMT(BPF_JMP | BPF_JA, 0));
    ADD(&filter, BPF_JUMP(BPF_JMP | BPF_JSET, 1, 0, 2));
    ADD(&filter, BPF_STMT(BPF_LD | BPF_IMM, SECCOMP_RET_ALLOW));
    ADD(&filter, BPF_STMT(BPF_RET | BPF_A, 0));
    ADD(&filter, BPF_STMT(BPF_RET, SECCOMP_RET_ERRNO | EPERM));
    return filter;
}

static bool kernel_allows(const seccomp_filter *filter, const struct seccomp_data *call)
{
    pid_t child = fork();
    if (child == 0) {
        struct sock_fprog program = {(unsigned short)filter->count, filter->items};
        if (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) ||
            prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program))
            _exit(2);
        _exit(syscall(call->nr, call->args[0], call->args[1]) < 0);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert(WIFEXITED(status) && WEXITSTATUS(status) < 2);
    return WEXITSTATUS(status) == 0;
}

START_TEST(verdicts_are_the_kernels)
{
    for (uint64_t seed = 0; seed < 500; seed++) {
        uint64_t random = seed;
        AUTO_ARRAY seccomp_filter filter = random_filter(&random);
        struct seccomp_data call = {.nr = SYS_getppid};
        for (size_t i = 0; i < 2; i++)
            call.args[i] = random_below(&random, 8) * UINT64_C(0x300000001);
        ck_assert_msg(seccomp_filter_allows(&filter, &call) == kernel_allows(&filter, &call),
                      "seed %lu", seed);
    }
}
END_TEST

int main(void)
{
    return RUN_TESTS("seccomp_filter", verdicts_are_the_kernels);
}
