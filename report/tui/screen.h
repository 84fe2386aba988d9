/* Draws the browser. From the top: the names of the views, the sheet's head, its rows, the cursor's
 * function, and a line with hints and the state. */
#pragma once

#include "report/tui/browser.h"

/* Also scrolls, so that the cursor is on the screen. */
void screen_draw(struct browser *browser);
