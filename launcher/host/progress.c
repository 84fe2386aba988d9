#include "launcher/host/progress.h"

#include <errno.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "base/cleanup.h"
#include "base/clock.h"
#include "base/memory.h"
#include "base/text.h"
#include "base/types.h"

#define FIRST_SHOWN_NS NS_PER_S
#define INTERVAL_NS (100 * NS_PER_MS)

/* The program may have left the cursor behind a prompt. So the text goes after that, with no
 * wrapping, and the cursor is put back. */
#define WIPE "\033[K"
#define IN_PLACE(text) "\0337\033[?7l" WIPE text "\033[?7h\0338"

static struct {
    bool is_enabled;
    pthread_t thread;
    pthread_mutex_t lock; /* For those below. */
    pthread_cond_t ended;
    char *text; /* NULL unless the thread is to run. */
} line = {.lock = PTHREAD_MUTEX_INITIALIZER, .ended = PTHREAD_COND_INITIALIZER};

/* A job in the background would write over another's output, or be stopped for trying. */
static bool has_terminal(void)
{
    return tcgetpgrp(STDERR_FILENO) == getpgrp();
}

static void *show_until_ended(void *unused)
{
    uint64_t began_ns = clock_now_ns(), due_ns = began_ns + FIRST_SHOWN_NS;
    bool is_shown = false;
    pthread_mutex_lock(&line.lock);
    while (line.text) {
        struct timespec due = {(time_t)(due_ns / NS_PER_S), (long)(due_ns % NS_PER_S)};
        if (pthread_cond_clockwait(&line.ended, &line.lock, CLOCK_MONOTONIC, &due) != ETIMEDOUT)
            continue;
        uint64_t now_ns = clock_now_ns();
        due_ns = now_ns + INTERVAL_NS;
        if (!line.text || !has_terminal())
            continue;
        dprintf(STDERR_FILENO, IN_PLACE("cyglaunch: %.1f s, %s"),
                (double)(now_ns - began_ns) / NS_PER_S, line.text);
        is_shown = true;
    }
    pthread_mutex_unlock(&line.lock);
    if (is_shown && has_terminal())
        dprintf(STDERR_FILENO, WIPE);
    return unused;
}

void progress_enable(void)
{
    line.is_enabled = isatty(STDERR_FILENO);
}

static void set_text(char *text)
{
    pthread_mutex_lock(&line.lock);
    free(line.text);
    line.text = text;
    pthread_mutex_unlock(&line.lock);
}

void progress_step(const char *path, size_t number, size_t count)
{
    if (!line.is_enabled)
        return;
    bool is_first = !line.text;
    AUTO_FREE char *name = text_printable(basename(path));
    set_text(memory_format("preparing probes, %zu of %zu: %s", number, count, name));
    if (is_first && pthread_create(&line.thread, NULL, show_until_ended, NULL) != 0)
        set_text(NULL);
}

void progress_end(void)
{
    if (!line.text)
        return;
    set_text(NULL);
    pthread_cond_signal(&line.ended);
    pthread_join(line.thread, NULL);
}
