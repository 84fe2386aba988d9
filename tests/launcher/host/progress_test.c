#include <pty.h>
#include <sys/wait.h>

#include "base/types.h"
#include "launcher/host/progress.h"
#include "tests/unit_support/run_tests.h"

/* Runs a wait on a terminal of its own, and returns all that it showed. The wait ends when
 * `awaited` has been shown. */
static const char *shown_during_wait(const char *awaited)
{
    int terminal, release[2];
    ck_assert_int_eq(pipe(release), 0);
    pid_t child = forkpty(&terminal, NULL, NULL, NULL);
    if (child == 0) {
        close(release[1]);
        progress_enable();
        progress_step("/lib/first.so", 1, 2);
        progress_step("/lib/\033second.so", 2, 2);
        bool failed = read(release[0], &(char){0}, 1) != 0;
        progress_end();
        _exit(failed);
    }
    static char shown[1 << 16];
    size_t size = 0;
    ssize_t length = 0;
    do {
        size += (size_t)length;
        shown[size] = '\0';
        if (release[1] >= 0 && strstr(shown, awaited)) {
            close(release[1]);
            release[1] = -1;
        }
    } while ((length = read(terminal, shown + size, sizeof shown - 1 - size)) > 0);
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
    return shown;
}

START_TEST(a_long_wait_names_its_file_and_is_wiped)
{
    const char *shown = shown_during_wait("second.so");
    ck_assert_ptr_nonnull(strstr(shown, " s, preparing probes, 2 of 2: "));
    ck_assert_ptr_null(strstr(shown, "\033second"));
    ck_assert_ptr_null(strstr(shown, "cyglaunch: 0."));
    ck_assert_ptr_null(strpbrk(shown, "\r\n"));
    ck_assert_str_eq(shown + strlen(shown) - strlen("\033[K"), "\033[K");
}
END_TEST

int main(void)
{
    return RUN_TESTS("progress", a_long_wait_names_its_file_and_is_wiped);
}
