/* Writes the page's JSON piece by piece, and numbers the functions that it mentions. */
#pragma once

#include "report/formats/format.h"

/* The rows of the page's function table that stand for no function. */
enum {
    ROW_ROOT,
    ROW_OTHER,
    ROW_UNKNOWN,
    ROW_NO_CALLER,
    FIRST_FUNCTION_ROW
};

struct page_data {
    const struct profile *profile;
    const struct view *view;
    FILE *out;
    bool needs_comma;
    uint32_t *rows;            /* By function, or 0 if it has none yet. */
    ARRAY(uint32_t) functions; /* By row, from FIRST_FUNCTION_ROW. */
};

/* The function's row. It gets one when it is first asked for, so the table is written last. */
uint32_t data_row(struct page_data *data, uint32_t function);

/* Names the next value of an object. Returns `data`, as in data_number(data_key(data, "ns"), 1). */
struct page_data *data_key(struct page_data *data, const char *key);

/* `bracket` is one of [ and {, or ] and }. */
void data_open(struct page_data *data, char bracket);
void data_close(struct page_data *data, char bracket);

void data_number(struct page_data *data, uint64_t number);
void data_numbers(struct page_data *data, const uint64_t *numbers, size_t count);

#define DATA_NUMBERS(data, ...)                                                                    \
    data_numbers(data, (const uint64_t[]){__VA_ARGS__},                                            \
                 sizeof((const uint64_t[]){__VA_ARGS__}) / sizeof(uint64_t))

/* These write null for a figure that was not measured, and for NULL. Text is made printable. */
void data_figure(struct page_data *data, bool measured, uint64_t figure);
void data_text(struct page_data *data, const char *text);

/* Takes what a part of the text report prints. */
struct prose {
    struct style style; /* So wide that each paragraph is one line. */
    FILE *out;
    char *text;
    size_t size;
};

MUST_CHECK struct error *prose_open(struct prose *prose);

/* Closes it, and writes the list of its lines. */
MUST_CHECK struct error *data_prose(struct page_data *data, struct prose *prose);
