#include "base/command_line.h"

#include <ctype.h>
#include <errno.h>
#include <getopt.h>
#include <inttypes.h>

#include "base/array.h"
#include "base/clock.h"
#include "base/memory.h"

#define YEAR_NS (NS_PER_S * 3600 * 24 * 365)

enum {
    HELP_COLUMN = 26,
    HELP_WIDTH = 80
};

static int argument_kind(const struct command_option *option)
{
    if (!option->value)
        return no_argument;
    return option->value[0] == '[' ? optional_argument : required_argument;
}

static const struct command_option *find_option(const struct command_line *command, int key)
{
    for (size_t i = 0; i < command->option_count; i++)
        if (command->options[i].key == key)
            return &command->options[i];
    return NULL;
}

/* getopt_long tells an unknown name from an ambiguous one only in the messages that it prints. */
static struct error *explain_bad_name(const struct command_line *command, const char *word)
{
    const char *name = word + strlen("--"), *candidate = NULL;
    int length = (int)strcspn(name, "=");
    for (size_t i = 0; length && i < command->option_count; i++) {
        const char *known = command->options[i].name;
        if (strncmp(known, name, length) != 0)
            continue;
        if (candidate)
            return error_new("option --%.*s is ambiguous: it could be --%s or --%s", length, name,
                             candidate, known);
        candidate = known;
    }
    return error_new("unknown option --%.*s; see %s --help", length, name, command->program);
}

static struct error *explain_refusal(const struct command_line *command, const char *word)
{
    if (!optopt)
        return explain_bad_name(command, word);
    const struct command_option *option = find_option(command, optopt);
    if (!option)
        return error_new("unknown option -%c; see %s --help", optopt, command->program);
    if (option->value)
        return error_new("option --%s needs a value: --%s %s", option->name, option->name,
                         option->value);
    return error_new("option --%s takes no value", option->name);
}

struct error *command_line_parse(const struct command_line *command, int argc, char **argv,
                                 option_handler *handle, void *context, char ***operands)
{
    AUTO_FREE struct option *names = memory_alloc(command->option_count + 1, sizeof(*names));
    AUTO_ARRAY ARRAY(char) letters = {0};
    if (command->operand_ends_options)
        array_push(&letters, '+');
    for (size_t i = 0; i < command->option_count; i++) {
        const struct command_option *option = &command->options[i];
        int kind = argument_kind(option);
        names[i] = (struct option){option->name, kind, NULL, option->key};
        if (option->key < LONG_OPTION_KEY) {
            array_push(&letters, (char)option->key);
            array_append(&letters, "::", (size_t)kind); /* The kinds are 0, 1 and 2 colons. */
        }
    }
    array_push(&letters, '\0');

    opterr = 0;
    optind = 0;
    for (int key; (key = getopt_long(argc, argv, letters.items, names, NULL)) != -1;) {
        const struct command_option *option = find_option(command, key);
        if (!option)
            return explain_refusal(command, argv[optind - 1]);
        TRY(error_prefix(handle(context, key, optarg), "--%s", option->name));
    }
    *operands = argv + (optind < argc ? optind : argc);
    return NULL;
}

static void print_option(const struct command_option *option, FILE *out)
{
    int column = option->key < LONG_OPTION_KEY
                     ? fprintf(out, "  -%c, --%s", option->key, option->name)
                     : fprintf(out, "      --%s", option->name);
    if (option->value)
        column += fprintf(out, option->value[0] == '[' ? "%s" : " %s", option->value);

    /* Two spaces always part an option from its text: the shell completions rely on it. */
    bool line_is_full = column + 2 > HELP_COLUMN;
    for (const char *word = option->help; *word; word += strspn(word, " ")) {
        int length = (int)strcspn(word, " ");
        if (line_is_full || column + 1 + length > HELP_WIDTH) {
            fputc('\n', out);
            column = 0;
            line_is_full = false;
        }
        int gap = column < HELP_COLUMN ? HELP_COLUMN - column : 1;
        column += fprintf(out, "%*s%.*s", gap, "", length, word);
        word += length;
    }
    fputc('\n', out);
}

void command_line_print_help(const struct command_line *command, FILE *out)
{
    fprintf(out, "%s\n", command->introduction);
    for (size_t i = 0; i < command->option_count; i++)
        print_option(&command->options[i], out);
    if (command->epilogue)
        fprintf(out, "\n%s", command->epilogue);
}

struct error *command_line_number(const char *text, uint64_t min, uint64_t max, uint64_t *out)
{
    char *end;
    errno = 0;
    *out = strtoull(text, &end, 10);
    if (!isdigit((unsigned char)text[0]) || *end || errno || *out < min || *out > max)
        return error_new("'%s' is not a whole number from %" PRIu64 " to %" PRIu64, text, min, max);
    return NULL;
}

struct error *command_line_time(const char *text, bool may_be_zero, uint64_t *ns)
{
    static const struct {
        const char *suffix;
        uint64_t ns;
    } units[] = {{"", NS_PER_S},        {"ns", 1},       {"us", NS_PER_US},
                 {"ms", NS_PER_MS},     {"s", NS_PER_S}, {"m", 60 * NS_PER_S},
                 {"h", 3600 * NS_PER_S}};

    char *suffix;
    double number = strtod(text, &suffix);
    for (size_t i = 0; i < COUNT_OF(units) && suffix != text; i++) {
        double time = number * (double)units[i].ns;
        if (!strcasecmp(suffix, units[i].suffix) && time >= (may_be_zero ? 0 : 1) &&
            time <= (double)YEAR_NS) {
            *ns = (uint64_t)(time + 0.5);
            return NULL;
        }
    }
    return error_new("'%s' is not a time %sup to a year, such as 2, 1.5s, 200ms, 50us or 3m", text,
                     may_be_zero ? "from zero " : "above zero and ");
}
