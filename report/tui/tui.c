#include "report/tui/tui.h"

#include <poll.h>
#include <sys/eventfd.h>

#include "report/tui/keys.h"
#include "report/tui/screen.h"
#include "report/tui/terminal.h"

/* A sheet that comes within this time is waited for. So the screen does not flicker, and keys that
 * were typed ahead find their rows. */
#define PATIENCE_NS (50 * NS_PER_MS)

static enum view_kind first_view(const struct report_options *options)
{
    format_writer *write = options->format->write;
    if (write == format_tree)
        return options->view.reverse ? VIEW_BOTTOM_UP : VIEW_TREE;
    return write == format_graph   ? VIEW_CALLS
           : write == format_trace ? VIEW_TRACE
           : write == format_slow  ? VIEW_SLOW
                                   : VIEW_FUNCTIONS;
}

static void browse(struct browser *browser)
{
    while (!browser->quits) {
        int timeout_ms = browser_update(browser, terminal_columns());
        const struct pane *pane = browser_pane(browser);
        uint64_t waited_ns = clock_now_ns() - pane->started_ns;
        if (pane->is_awaited && waited_ns < PATIENCE_NS) {
            (void)poll(&(struct pollfd){browser->wake_fd, POLLIN, 0}, 1,
                       (int)((PATIENCE_NS - waited_ns) / NS_PER_MS + 1));
            continue;
        }
        screen_draw(browser);
        keys_press(browser, terminal_read_key(browser->wake_fd, timeout_ms));
    }
}

struct error *tui_run(const struct report_options *options, const char *const *paths,
                      size_t path_count)
{
    TRY(terminal_check());
    AUTO_CLOSE int wake_fd = eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK);
    if (wake_fd < 0)
        return error_errno("cannot create an eventfd");
    CLEANUP(follower_free) struct follower follower;
    TRY(follower_open(&follower, paths, path_count, &options->filter));
    TRY(listing_check_sort(follower.latest->profile, options->view.sort));
    CLEANUP(browser_free)
    struct browser browser = {
        .options = &options->view,
        .follower = &follower,
        .wake_fd = wake_fd,
        .place = {.kind = first_view(options),
                  .sort = options->view.sort,
                  .weight = options->view.weight,
                  .last_calls = options->view.last || follower.latest->may_grow},
    };
    TRY(terminal_open());
    browse(&browser);
    terminal_close();
    return NULL;
}
