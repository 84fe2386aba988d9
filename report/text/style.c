#include "report/text/style.h"

#include <string.h>
#include <sys/ioctl.h>
#include <sys/param.h>

#include "base/cleanup.h"
#include "base/text.h"

#define USUAL_WIDTH 80
#define LEAST_WIDTH 20
#define MOST_WIDTH 10000

/* Where the page has no edge, as in a file. */
#define USUAL_NAME_WIDTH 100

#define SHELL_SAFE "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_./+,:@-"

struct style style_for(int fd)
{
    const char *columns = getenv("COLUMNS"), *no_color = getenv("NO_COLOR"), *term = getenv("TERM");
    bool terminal = isatty(fd);
    unsigned long width = columns ? strtoul(columns, NULL, 10) : 0;
    struct winsize window;
    if (!width && terminal)
        width = !ioctl(fd, TIOCGWINSZ, &window) && window.ws_col ? window.ws_col : USUAL_WIDTH;
    return (struct style){
        .width = width ? (unsigned)MIN(MAX(width, LEAST_WIDTH), MOST_WIDTH) : 0,
        .color = terminal && !(no_color && *no_color) && !(term && !strcmp(term, "dumb")),
    };
}

size_t style_room_for_name(const struct style *style, size_t used)
{
    if (style->full_names)
        return SIZE_MAX;
    return style->width ? style->width - MIN(used, style->width) : USUAL_NAME_WIDTH;
}

static const char *const tone_codes[] = {
    [TONE_PLAIN] = "\033[m", [TONE_STRONG] = "\033[1m", [TONE_FAINT] = "\033[2m",
    [TONE_HOT] = "\033[31m", [TONE_WARM] = "\033[33m",  [TONE_GOOD] = "\033[32m",
};

const char *style_tone(const struct style *style, enum tone tone)
{
    return style->color ? tone_codes[tone] : "";
}

bool style_take_tone(const char **text, enum tone *tone)
{
    for (size_t i = 0; i < COUNT_OF(tone_codes) && **text == '\033'; i++)
        if (!strncmp(*text, tone_codes[i], strlen(tone_codes[i]))) {
            *text += strlen(tone_codes[i]);
            *tone = i;
            return true;
        }
    return false;
}

enum tone tone_of_share(uint64_t part, uint64_t whole)
{
    return !part                ? TONE_PLAIN
           : part >= whole / 5  ? TONE_HOT
           : part >= whole / 20 ? TONE_WARM
                                : TONE_PLAIN;
}

void style_title(const struct style *style, const char *title, FILE *out)
{
    (void)fprintf(out, "\n%s%s%s\n", style_tone(style, TONE_STRONG), title,
                  style_tone(style, TONE_PLAIN));
}

void style_paragraph(const struct style *style, FILE *out, const char *format, ...)
{
    va_list args;
    va_start(args, format);
    AUTO_FREE char *raw = memory_vformat(format, args);
    va_end(args);
    AUTO_FREE char *text = text_printable(raw);
    size_t width = style->width ? style->width : USUAL_WIDTH, column = 0;
    for (char *rest = text, *word; (word = strsep(&rest, " "));) {
        size_t size = text_width(word);
        if (column && column + 1 + size > width) {
            (void)fputc('\n', out);
            column = 0;
        }
        if (column) {
            (void)fputc(' ', out);
            column++;
        }
        (void)fputs(word, out);
        column += size;
    }
    (void)fputc('\n', out);
}

void style_command(const char *command, const char *word, FILE *out)
{
    AUTO_FREE char *printable = text_printable(word);
    const char *quote = printable[strspn(printable, SHELL_SAFE)] ? "'" : "";
    (void)fprintf(out, "  %s %s", command, quote);
    for (const char *at = printable; *at; at++)
        (void)(*at == '\'' ? fputs("'\\''", out) : fputc(*at, out));
    (void)fprintf(out, "%s\n", quote);
}
