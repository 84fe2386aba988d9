/* Both ends of the signals that pass through the launcher.
 *   relayed SCENE COMMAND...   runs COMMAND, with "receive SCENE" added, in a group of its own
 *   relayed receive SCENE      is the program
 * The program prints a line for each signal that it gets, and its parent one for each of its own.
 */
#include "hazards/hazard.h"

#include <sys/prctl.h>
#include <sys/signalfd.h>

#define QUEUED (SIGRTMIN + 1)

/* Ends a scene. It is taken after any other that is pending, by the launcher too. */
#define LAST SIGRTMAX

static siginfo_t received[256];
static volatile size_t received_count;
static sigset_t awaited;

static void note(int number, siginfo_t *info, void *context)
{
    received[received_count++] = *info;
}

static void await_signals(void)
{
    const int numbers[] = {SIGUSR1, SIGUSR2, SIGTERM, SIGURG, SIGSEGV,
                           SIGBUS,  SIGPIPE, SIGCHLD, QUEUED, LAST};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        sigaddset(&awaited, numbers[i]);
    CHECK(sigprocmask(SIG_BLOCK, &awaited, NULL) == 0);
    struct sigaction action = {.sa_sigaction = note, .sa_mask = awaited, .sa_flags = SA_SIGINFO};
    for (size_t i = 0; i < COUNT_OF(numbers); i++)
        CHECK(sigaction(numbers[i], &action, NULL) == 0);
}

static siginfo_t take(const char *how)
{
    siginfo_t info = {0};
    if (strcmp(how, "sigwait") == 0) {
        CHECK(sigwaitinfo(&awaited, &info) > 0);
    } else if (strcmp(how, "signalfd") == 0) {
        struct signalfd_siginfo read_info;
        int fd = signalfd(-1, &awaited, 0);
        CHECK(read(fd, &read_info, sizeof read_info) == sizeof read_info && close(fd) == 0);
        info.si_signo = (int)read_info.ssi_signo;
        info.si_pid = (pid_t)read_info.ssi_pid;
        info.si_value.sival_int = read_info.ssi_int;
    } else {
        sigset_t none;
        sigemptyset(&none);
        sigsuspend(&none);
        info = received[received_count - 1];
    }
    return info;
}

static unsigned long long status_field(pid_t pid, const char *format)
{
    char text[256];
    snprintf(text, sizeof text, "/proc/%d/status", pid);
    FILE *file = fopen(text, "r");
    CHECK(file);
    unsigned long long value = 0;
    while (fgets(text, sizeof text, file) && sscanf(text, format, &value) != 1)
        continue;
    fclose(file);
    return value;
}

/* A SIGCHLD would merge with one that tells the launcher of a stop. Without samples, none comes
 * while the program sleeps. */
static void await_no_stop(pid_t program, pid_t launcher)
{
    while (!status_field(program, "State: %1[S]") ||
           status_field(launcher, "ShdPnd: %llx") >> (SIGCHLD - 1) & 1)
        usleep(1000);
}

static int receive(const char *scene, const char *how, pid_t sender)
{
    await_signals();
    if (strcmp(scene, "own-group") == 0)
        CHECK(setpgid(0, 0) == 0);
    if (strcmp(scene, "from-program") == 0) {
        CHECK(kill(getppid(), SIGUSR1) == 0 && kill(getppid(), SIGTERM) == 0);
        CHECK(sigqueue(getppid(), QUEUED, (union sigval){.sival_int = 9}) == 0);
    }
    pid_t self = getpid();
    CHECK(write(3, &self, sizeof self) == sizeof self);
    for (siginfo_t info; (info = take(how)).si_signo != LAST;) {
        printf("%d %d", info.si_signo, info.si_value.sival_int);
        if (strcmp(how, "handler") == 0)
            printf(" code %d", info.si_code);
        puts(info.si_pid == sender || strcmp(scene, "own-group") == 0 ? "" : " from a stranger");
        CHECK(write(3, "", 1) == 1);
    }
    if (strcmp(scene, "from-program") == 0)
        CHECK(kill(0, SIGUSR1) == 0 && take(how).si_signo == SIGUSR1 && usleep(50000) == 0);
    for (long i = 0; i < 100;)
        i = leaf(i);
    return 0;
}

static void await_replies(int fd, int count)
{
    while (count--)
        CHECK(read(fd, &(char){0}, 1) == 1);
}

static void send_scene(const char *scene, pid_t child, pid_t program, int replies)
{
    const int numbers[] = {SIGUSR2, SIGTERM, SIGURG, SIGSEGV, SIGBUS, SIGPIPE, QUEUED};
    if (strcmp(scene, "queued") == 0) {
        for (int i = 1; i <= 100; i++)
            CHECK(sigqueue(child, QUEUED, (union sigval){.sival_int = i}) == 0);
    } else if (strcmp(scene, "mixed") == 0) {
        for (int i = 0; i < 50; i++)
            CHECK(kill(i % 3 ? -child : child, QUEUED) == 0);
    } else if (strcmp(scene, "sigchld") == 0) {
        for (int i = 0; i < 3; i++) {
            await_no_stop(program, child);
            CHECK(kill(i == 2 ? -child : child, SIGCHLD) == 0);
            await_replies(replies, 1);
        }
    } else if (strcmp(scene, "from-program") == 0) {
        for (int i = 0; i < 3; i++) {
            siginfo_t info = take("sigwait");
            CHECK(info.si_pid == child);
            printf("parent: %d %d\n", info.si_signo, info.si_value.sival_int);
        }
        fflush(stdout);
    } else {
        for (size_t i = 0; i < COUNT_OF(numbers); i++) {
            CHECK(kill(strcmp(scene, "alone") == 0 ? child : -child, numbers[i]) == 0);
            await_replies(replies, 1);
        }
    }
}

int main(int argc, char **argv)
{
    if (strcmp(argv[1], "receive") == 0)
        return receive(argv[2], getenv("TAKE_WITH"), atoi(getenv("SENDER")));

    char *command[32] = {0}, sender[16];
    memcpy(command, argv + 2, (size_t)(argc - 2) * sizeof *argv);
    command[argc - 2] = "receive";
    command[argc - 1] = argv[1];
    snprintf(sender, sizeof sender, "%d", getpid());
    int replies[2];
    CHECK(setenv("SENDER", sender, 1) == 0 && pipe(replies) == 0);
    await_signals();
    pid_t child = fork();
    if (child == 0) {
        CHECK(setpgid(0, 0) == 0 && dup2(replies[1], 3) == 3);
        CHECK(prctl(PR_SET_PDEATHSIG, SIGKILL) == 0);
        execvp(command[0], command);
        _exit(1);
    }
    close(replies[1]);
    pid_t program;
    CHECK(read(replies[0], &program, sizeof program) == sizeof program);
    send_scene(argv[1], child, program, replies[0]);
    CHECK(sigqueue(child, LAST, (union sigval){0}) == 0);
    return status_of(child);
}
