/* The screen and the keyboard. This is the only file that knows ncurses. There is one terminal, and
 * one thread may use it. */
#pragma once

#include "base/error.h"
#include "base/types.h"

/* A key is a Unicode character, or one of these. */
enum key {
    PRESS_NONE = 0, /* The wait ended for another reason, such as a resize. */
    PRESS_TAB = '\t',
    PRESS_ENTER = '\n',
    PRESS_ESCAPE = '\033',
    PRESS_BACKSPACE = 0x110000,
    PRESS_BACK_TAB,
    PRESS_UP,
    PRESS_DOWN,
    PRESS_LEFT,
    PRESS_RIGHT,
    PRESS_PAGE_UP,
    PRESS_PAGE_DOWN,
    PRESS_HOME,
    PRESS_END,
    PRESS_HANGUP, /* The terminal is gone. */
};

#define PRESS_CONTROL(letter) ((letter)&0x1f)

/* Fails unless standard input and output are a terminal that can show a full screen. */
MUST_CHECK struct error *terminal_check(void);

/* Takes over the terminal. From then on, a signal that ends or stops the process restores it. */
MUST_CHECK struct error *terminal_open(void);
void terminal_close(void);

/* For an end in a hurry. It is safe in any thread, in a signal handler, and if none is open. */
void terminal_restore(void);

unsigned terminal_rows(void);
unsigned terminal_columns(void);

/* Waits until a key is pressed, `wake_fd` is readable, or the time is over. -1 is no limit. */
uint32_t terminal_read_key(int wake_fd, int timeout_ms);

/* A frame is drawn on a blank screen, and then shown. */
void terminal_erase(void);

/* Draws text, cut at the screen's edges; `column` may lie left of it. It obeys the codes of
 * style_tone, and shows all else that the terminal cannot print as \xHH. Returns where it ends. */
int terminal_put(unsigned row, int column, const char *text, bool highlighted);

/* Fills the row from `column` on with highlighted blanks. */
void terminal_highlight_rest(unsigned row, int column);

/* A cursor that is not visible is still there for screen readers. */
void terminal_show(unsigned cursor_row, unsigned cursor_column, bool cursor_visible);

/* Has the next frame drawn in full, as after another program has written to the terminal. */
void terminal_repaint(void);
