/* A target to attach to, which says "ready PID". For each line of input it does one round, and
 * answers "done ROUND". On SIGTERM it says "ok".
 *
 * unattended write|writev|sendmmsg|urgent: between rounds a thread is blocked partway through
 * sending. A round reads it all. The answer ends in "whole" if one call was enough, and otherwise
 * in "short". That thread takes SIGALRM and ignores it. With a second argument, it also gets an
 * ignored signal every two milliseconds.
 *
 * unattended signals: a thread keeps sending itself signals, and checks that each is handled. */
#include "channels.h"

#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/uio.h>

static const char *mode;
static _Atomic long calls, signals_handled;

/* Also checks that the call keeps the registers of its arguments. */
static long checked_call(long number, long first, void *second, long third)
{
#ifdef __aarch64__
    register long result __asm__("x0") = first, third_after __asm__("x2") = third;
    register void *second_after __asm__("x1") = second;
    register long fourth __asm__("x3") = 0, fifth __asm__("x4") = 5, sixth __asm__("x5") = 6;
    register long number_after __asm__("x8") = number;
    __asm__ volatile("svc #0"
                     : "+r"(result), "+r"(second_after), "+r"(third_after), "+r"(fourth),
                       "+r"(fifth), "+r"(sixth), "+r"(number_after)
                     :
                     : "memory");
    CHECK(number_after == number);
#else
    register long fourth __asm__("r10") = 0, fifth __asm__("r8") = 5, sixth __asm__("r9") = 6;
    long result = number, first_after = first, third_after = third;
    void *second_after = second;
    __asm__ volatile("syscall"
                     : "+a"(result), "+D"(first_after), "+S"(second_after), "+d"(third_after),
                       "+r"(fourth), "+r"(fifth), "+r"(sixth)
                     :
                     : "rcx", "r11", "memory");
    CHECK(first_after == first);
#endif
    CHECK(fourth == 0 && fifth == 5 && sixth == 6);
    CHECK(second_after == second && third_after == third);
    return result;
}

PROBED long send_most(void)
{
    struct mmsghdr message = {MESSAGE(sent)};
    if (strcmp(mode, "write") == 0)
        return checked_call(SYS_write, near, sent, SIZE);
    if (strcmp(mode, "writev") == 0)
        return checked_call(SYS_writev, near, PARTS(sent), PART_COUNT);
    if (strcmp(mode, "urgent") == 0)
        return checked_call(SYS_sendmsg, near, &message.msg_hdr, MSG_OOB);
    CHECK(checked_call(SYS_sendmmsg, near, &message, 1) == 1);
    return message.msg_len;
}

/* Sends whatever the first call says is left, and waits for the next round. */
static void *keep_sending(void *rounds)
{
    for (;;) {
        calls = 1;
        for (long done = send_most(), more; done != SIZE; done += more) {
            calls++;
            CHECK(done > 0 && done < SIZE && (more = write(near, sent + done, SIZE - done)) > 0);
        }
        pthread_barrier_wait(rounds);
        pthread_barrier_wait(rounds);
    }
}

static void *keep_disturbing(void *thread)
{
    for (;;) {
        usleep(2000);
        pthread_kill(*(pthread_t *)thread, SIGWINCH);
    }
}

static int bytes_waiting(void)
{
    int count;
    CHECK(ioctl(far, FIONREAD, &count) == 0);
    return count;
}

static void count_signal(int number, siginfo_t *info, void *context)
{
    signals_handled++;
}

static void *keep_signalling(void *unused)
{
    handle(SIGUSR1, count_signal, 0);
    for (long count = 1;; count++) {
        raise(SIGUSR1);
        CHECK(signals_handled == count);
        usleep(100);
    }
}

static void finish(int number, siginfo_t *info, void *context)
{
    _exit(write(STDOUT_FILENO, "ok\n", 3) != 3);
}

int main(int argc, char **argv)
{
    CHECK(argc > 1);
    mode = argv[1];
    prctl(PR_SET_PTRACER, PR_SET_PTRACER_ANY);
    handle(SIGTERM, finish, 0);
    fill_sent();
    bool sends = strcmp(mode, "signals") != 0;
    pthread_barrier_t rounds;
    pthread_barrier_init(&rounds, NULL, 2);
    bool urgent = strcmp(mode, "urgent") == 0;
    (urgent || strcmp(mode, "sendmmsg") == 0 ? stream : pipe_out)();
    if (urgent)
        set_option(far, SO_OOBINLINE, 1);
    pthread_t worker = start_thread_at(sends ? keep_sending : keep_signalling, &rounds);
    signal(SIGALRM, SIG_IGN);
    mask_signal(SIG_BLOCK, SIGALRM);
    if (argc > 2)
        start_thread_at(keep_disturbing, &worker);

    const char *outcome = "";
    for (long round = 0;; round++) {
        for (long seen = signals_handled; sends ? !bytes_waiting() : signals_handled == seen;)
            usleep(1000);
        if (round == 0)
            dprintf(STDOUT_FILENO, "ready %d\n", getpid());
        else
            dprintf(STDOUT_FILENO, "done %ld %s\n", round, outcome);
        CHECK(getchar() == '\n');
        if (sends) {
            (urgent ? drain_to_mark : drain)();
            pthread_barrier_wait(&rounds);
            CHECK(bytes_waiting() == 0);
            outcome = calls == 1 ? "whole" : "short";
            pthread_barrier_wait(&rounds);
        }
    }
}
