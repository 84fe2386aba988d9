#include "report/tui/terminal.h"

#define NCURSES_WIDECHAR 1
#include <curses.h>
#include <errno.h>
#include <langinfo.h>
#include <locale.h>
#include <poll.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <term.h>
#include <termios.h>
#include <unistd.h>
#include <unistr.h>
#include <wchar.h>

/* <term.h> has a macro for each capability. */
#undef columns
#undef cursor_visible
#undef tone

#include "base/clock.h"
#include "base/text.h"
#include "report/text/style.h"

/* How long an Escape waits for the rest of a key's sequence. */
#define ESCAPE_DELAY_MS 50

static const int ending_signals[] = {SIGHUP,  SIGINT,  SIGQUIT, SIGTERM, SIGPIPE, SIGALRM,
                                     SIGUSR1, SIGUSR2, SIGXCPU, SIGABRT, SIGSEGV, SIGBUS,
                                     SIGFPE,  SIGILL,  SIGTRAP, SIGSYS};

static struct {
    SCREEN *screen;
    bool shows_utf8, shows_color;
    sigset_t mask; /* As it was. */
    struct sigaction actions[NSIG];

    /* What terminal_restore needs. */
    _Atomic bool is_open;
    struct termios modes;
    char farewell[256];
    size_t farewell_size;
} terminal;

struct error *terminal_check(void)
{
    if (!isatty(STDIN_FILENO) || !isatty(STDOUT_FILENO))
        return error_new("--tui needs a terminal for its input and output; with ssh, add -t");
    int status;
    bool is_known = setupterm(NULL, STDOUT_FILENO, &status) == OK;
    bool is_able = is_known && cursor_address;
    if (is_known)
        del_curterm(cur_term);
    return is_able ? NULL
                   : error_new("--tui cannot draw on the terminal '%s'; set TERM, as to xterm",
                               getenv("TERM") ?: "");
}

void terminal_restore(void)
{
    if (!terminal.is_open)
        return;
    terminal.is_open = false;
    (void)!write(STDOUT_FILENO, terminal.farewell, terminal.farewell_size);
    (void)tcsetattr(STDOUT_FILENO, TCSANOW, &terminal.modes);
}

/* The signal is blocked until this returns, and then has the effect that it would have had. */
static void restore_and_end(int number)
{
    terminal_restore();
    (void)sigaction(number, &terminal.actions[number], NULL);
    (void)raise(number);
}

static int add_to_farewell(int byte)
{
    if (terminal.farewell_size < sizeof terminal.farewell)
        terminal.farewell[terminal.farewell_size++] = (char)byte;
    return byte;
}

static void compose_farewell(void)
{
    const char *parts[] = {exit_attribute_mode, cursor_normal, keypad_local,
                           tiparm(cursor_address, LINES - 1, 0), exit_ca_mode};
    for (size_t i = 0; i < COUNT_OF(parts); i++)
        if (parts[i])
            (void)tputs(parts[i], 1, add_to_farewell);
}

/* ncurses catches a stop and a resize. Both are let in only while a key is awaited, so that none
 * comes between the last look for one and the wait. */
static void take_signals(void)
{
    for (size_t i = 0; i < COUNT_OF(ending_signals); i++) {
        struct sigaction *before = &terminal.actions[ending_signals[i]];
        (void)sigaction(ending_signals[i], NULL, before);
        if (before->sa_handler != SIG_IGN)
            (void)sigaction(ending_signals[i], &(struct sigaction){.sa_handler = restore_and_end},
                            NULL);
    }
    sigset_t held;
    sigemptyset(&held);
    sigaddset(&held, SIGWINCH);
    sigaddset(&held, SIGTSTP);
    pthread_sigmask(SIG_BLOCK, &held, &terminal.mask);
}

struct error *terminal_open(void)
{
    (void)setlocale(LC_CTYPE, "");
    terminal.shows_utf8 = !strcmp(nl_langinfo(CODESET), "UTF-8");
    if (tcgetattr(STDOUT_FILENO, &terminal.modes) != 0)
        return error_errno("cannot use the terminal");
    /* LINES and COLUMNS would fix the size for good. */
    use_env(FALSE);
    use_tioctl(TRUE);
    take_signals();
    if (!(terminal.screen = newterm(NULL, stdout, stdin)))
        return error_new("cannot use the terminal");
    compose_farewell();
    terminal.is_open = true;
    cbreak();
    noecho();
    keypad(stdscr, TRUE);
    nodelay(stdscr, TRUE);
    set_escdelay(ESCAPE_DELAY_MS);
    terminal.shows_color = style_for(STDOUT_FILENO).color && has_colors() && start_color() == OK &&
                           use_default_colors() == OK;
    if (terminal.shows_color) {
        init_pair(TONE_HOT, COLOR_RED, -1);
        init_pair(TONE_WARM, COLOR_YELLOW, -1);
        init_pair(TONE_GOOD, COLOR_GREEN, -1);
    }
    return NULL;
}

void terminal_close(void)
{
    endwin();
    terminal.is_open = false;
    (void)signal(SIGTSTP, SIG_DFL);
    delscreen(terminal.screen);
    pthread_sigmask(SIG_SETMASK, &terminal.mask, NULL);
}

unsigned terminal_rows(void)
{
    return (unsigned)LINES;
}

unsigned terminal_columns(void)
{
    return (unsigned)COLS;
}

static uint32_t translate(wint_t code, bool is_function_key)
{
    static const struct {
        wint_t code;
        enum key key;
    } keys[] = {
        {KEY_UP, PRESS_UP},
        {KEY_DOWN, PRESS_DOWN},
        {KEY_LEFT, PRESS_LEFT},
        {KEY_RIGHT, PRESS_RIGHT},
        {KEY_PPAGE, PRESS_PAGE_UP},
        {KEY_NPAGE, PRESS_PAGE_DOWN},
        {KEY_HOME, PRESS_HOME},
        {KEY_END, PRESS_END},
        {KEY_ENTER, PRESS_ENTER},
        {KEY_BTAB, PRESS_BACK_TAB},
        {KEY_BACKSPACE, PRESS_BACKSPACE},
    };
    if (!is_function_key)
        return code == '\b' || code == 0x7f ? PRESS_BACKSPACE : code;
    for (size_t i = 0; i < COUNT_OF(keys); i++)
        if (keys[i].code == code)
            return keys[i].key;
    return PRESS_NONE;
}

/* ncurses does not look for itself once use_env is off. */
static void follow_size(void)
{
    struct winsize size;
    if (ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) == 0 && is_term_resized(size.ws_row, size.ws_col)) {
        resize_term(size.ws_row, size.ws_col);
        terminal_repaint();
    }
}

uint32_t terminal_read_key(int wake_fd, int timeout_ms)
{
    wint_t code;
    int kind = get_wch(&code);
    if (kind == ERR) {
        struct pollfd fds[] = {{STDIN_FILENO, POLLIN, 0}, {wake_fd, POLLIN, 0}};
        struct timespec limit = {timeout_ms / 1000, timeout_ms % 1000 * (long)NS_PER_MS};
        (void)ppoll(fds, COUNT_OF(fds), timeout_ms < 0 ? NULL : &limit, &terminal.mask);
        if (fds[0].revents & (POLLHUP | POLLERR | POLLNVAL))
            return PRESS_HANGUP;
        follow_size();
        kind = get_wch(&code);
    }
    return kind == ERR ? PRESS_NONE : translate(code, kind == KEY_CODE_YES);
}

void terminal_erase(void)
{
    erase();
}

static void set_tone(enum tone tone, bool highlighted)
{
    bool is_color = tone >= TONE_HOT && terminal.shows_color && !highlighted;
    attr_t weight = tone == TONE_STRONG                  ? A_BOLD
                    : tone == TONE_FAINT && !highlighted ? A_DIM
                                                         : A_NORMAL;
    attr_set(weight | (highlighted ? A_REVERSE : A_NORMAL), is_color ? (short)tone : 0, NULL);
}

/* A character with no width joins the one before it. */
static int put_character(unsigned row, int column, wchar_t character, int width)
{
    if (column >= !width && column + MAX(width, 1) <= COLS)
        mvaddnwstr((int)row, column, &character, 1);
    return column + width;
}

int terminal_put(unsigned row, int column, const char *text, bool highlighted)
{
    set_tone(TONE_PLAIN, highlighted);
    while (*text && column <= COLS) {
        enum tone tone;
        if (style_take_tone(&text, &tone)) {
            set_tone(tone, highlighted);
            continue;
        }
        ucs4_t character;
        int size = u8_strmbtouc(&character, (const uint8_t *)text);
        bool can_show = size > 0 && text_can_print(character) && (size == 1 || terminal.shows_utf8);
        int width = can_show ? wcwidth((wchar_t)character) : -1;
        if (width >= 0) {
            column = put_character(row, column, (wchar_t)character, width);
            text += size;
            continue;
        }
        char code[sizeof "\\xff"];
        (void)snprintf(code, sizeof code, "\\x%02x", (uint8_t)*text++);
        for (const char *at = code; *at; at++)
            column = put_character(row, column, *at, 1);
    }
    /* What is left of a figure must not pass for the whole. */
    if (column > COLS)
        put_character(row, COLS - 1, '>', 1);
    return column;
}

void terminal_highlight_rest(unsigned row, int column)
{
    set_tone(TONE_PLAIN, true);
    for (column = MAX(column, 0); column < COLS;)
        column = put_character(row, column, ' ', 1);
}

void terminal_show(unsigned cursor_row, unsigned cursor_column, bool cursor_visible)
{
    curs_set(cursor_visible);
    move((int)cursor_row, MIN((int)cursor_column, COLS - 1));
    refresh();
}

void terminal_repaint(void)
{
    clearok(curscr, TRUE);
}
