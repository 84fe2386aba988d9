#include "report/page/data.h"

#include "report/formats/json_text.h"
#include "report/output/stream.h"

uint32_t data_row(struct page_data *data, uint32_t function)
{
    if (!data->rows[function]) {
        data->rows[function] = FIRST_FUNCTION_ROW + (uint32_t)data->functions.count;
        array_push(&data->functions, function);
    }
    return data->rows[function];
}

static void put_value(struct page_data *data, const char *json)
{
    if (data->needs_comma)
        (void)fputc(',', data->out);
    (void)fputs(json, data->out);
    data->needs_comma = true;
}

struct page_data *data_key(struct page_data *data, const char *key)
{
    (void)fprintf(data->out, "%s\"%s\":", data->needs_comma ? ",\n" : "", key);
    data->needs_comma = false;
    return data;
}

void data_open(struct page_data *data, char bracket)
{
    put_value(data, (const char[]){bracket, '\0'});
    data->needs_comma = false;
}

void data_close(struct page_data *data, char bracket)
{
    (void)fputc(bracket, data->out);
    data->needs_comma = true;
}

void data_number(struct page_data *data, uint64_t number)
{
    char digits[MAX_DECIMAL_DIGITS + 1];
    *put_decimal(digits, number) = '\0';
    put_value(data, digits);
}

void data_numbers(struct page_data *data, const uint64_t *numbers, size_t count)
{
    for (size_t i = 0; i < count; i++)
        data_number(data, numbers[i]);
}

void data_figure(struct page_data *data, bool measured, uint64_t figure)
{
    if (measured)
        data_number(data, figure);
    else
        put_value(data, "null");
}

void data_text(struct page_data *data, const char *text)
{
    AUTO_FREE char *quoted = text ? json_text(text) : NULL;
    put_value(data, quoted ?: "null");
}

struct error *prose_open(struct prose *prose)
{
    *prose = (struct prose){.style = {.width = UINT16_MAX}};
    prose->out = open_memstream(&prose->text, &prose->size);
    return prose->out ? NULL : error_errno("cannot describe the profile");
}

struct error *data_prose(struct page_data *data, struct prose *prose)
{
    struct error *error = fclose(prose->out) ? error_errno("cannot describe the profile") : NULL;
    data_open(data, '[');
    for (char *rest = prose->text, *line; !error && (line = strsep(&rest, "\n")) && rest;)
        data_text(data, line);
    data_close(data, ']');
    free(prose->text);
    return error;
}
