#include "report/output/progress.h"

#include "base/clock.h"

#define FIRST_DRAW_NS (500 * NS_PER_MS)
#define REDRAW_NS (100 * NS_PER_MS)
#define BAR "########################################"
#define BAR_WIDTH ((int)sizeof BAR - 1)

void progress_update(struct progress *progress, uint64_t done, uint64_t total)
{
    if (!progress || done >= total)
        return;
    progress->percent = (unsigned)(done * 100 / total);
    if (!progress->terminal)
        return;
    uint64_t now = clock_now_ns();
    if (!progress->next_draw_ns)
        progress->next_draw_ns = now + FIRST_DRAW_NS;
    if (now < progress->next_draw_ns)
        return;
    progress->next_draw_ns = now + REDRAW_NS;
    progress->drawn = true;
    (void)fprintf(progress->terminal, "\r[%-*.*s] %2d%%", BAR_WIDTH,
                  (int)(done * BAR_WIDTH / total), BAR, (int)progress->percent);
}

void progress_clear(struct progress *progress)
{
    if (progress && progress->drawn) {
        (void)fputs("\r\033[K", progress->terminal);
        progress->drawn = false;
    }
}
