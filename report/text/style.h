/* The look of text for people: page width, colours, titles and paragraphs. */
#pragma once

#include <stdio.h>

#include "base/types.h"

struct style {
    unsigned width; /* In columns, or 0 if the page has no edge. */
    bool color;
    bool full_names;
};

enum tone {
    TONE_PLAIN,
    TONE_STRONG,
    TONE_FAINT,
    TONE_HOT,
    TONE_WARM,
    TONE_GOOD
};

/* The most columns that a function's name may take, where the rest of its line takes `used`. */
size_t style_room_for_name(const struct style *style, size_t used);

/* A section's title. */
void style_title(const struct style *style, const char *title, FILE *out);

/* A paragraph, made printable and wrapped to the page. */
__attribute__((format(printf, 3, 4))) void style_paragraph(const struct style *style, FILE *out,
                                                           const char *format, ...);

/* A command on a line of its own, with one untrusted word at its end, quoted for a shell. */
void style_command(const char *command, const char *word, FILE *out);

/* The escape sequence that starts a tone, or "". TONE_PLAIN ends one. */
const char *style_tone(const struct style *style, enum tone tone);

/* If the text starts with such a sequence, moves past it and gives its tone. */
bool style_take_tone(const char **text, enum tone *tone);

/* Hot from a fifth, warm from a twentieth. */
enum tone tone_of_share(uint64_t part, uint64_t whole);

/* For a descriptor: the terminal's width and colours if it is one, as COLUMNS and NO_COLOR allow.
 */
struct style style_for(int fd);
