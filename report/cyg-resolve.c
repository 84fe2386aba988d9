/* cyg-resolve: prints a cyglog with names. */
#include <signal.h>
#include <stdlib.h>
#include <unistd.h>

#include "base/cleanup.h"
#include "base/command_line.h"
#include "base/text.h"
#include "report/resolve/resolve.h"

#define STATUS_TROUBLE 2 /* As cygreport has it. */

static const struct command_option options[] = {
    {'C', "demangle", NULL, "Show C++, Rust and D names as they are written."},
    {'h', "help", NULL, "Print this help."},
    {'V', "version", NULL, "Print the version."},
};

static const struct command_line command = {
    .program = "cyg-resolve",
    .introduction = "Usage: cyg-resolve [OPTION]... PROGRAM LOG\n"
                    "Print the calls in a cyglog, indented, with their names from PROGRAM.\n"
                    "A LOG of - is standard input.\n",
    .epilogue = "Example:\n"
                "  cyg-resolve -C ./app cyglog.1234 | less\n",
    .options = options,
    .option_count = COUNT_OF(options),
};

struct choices {
    bool demangle, help, version;
};

static struct error *choose(void *context, int key, const char *value)
{
    struct choices *choices = context;
    (void)value;
    choices->demangle |= key == 'C';
    choices->help |= key == 'h';
    choices->version |= key == 'V';
    return NULL;
}

static struct error *run(int argc, char **argv)
{
    struct choices choices = {0};
    char **operands;
    AUTO_FREE char *cut = NULL;
    TRY(command_line_parse(&command, argc, argv, choose, &choices, &operands));
    if (choices.help)
        command_line_print_help(&command, stdout);
    else if (choices.version)
        (void)puts("cyg-resolve " VERSION);
    else if (!operands[0] || !operands[1] || operands[2])
        return error_new("give a PROGRAM and its LOG; see cyg-resolve --help");
    else
        TRY(resolve_log(operands[0], operands[1], choices.demangle, stdout, &cut));
    if (fflush(stdout) || ferror(stdout))
        return error_errno("cannot write to standard output");
    if (cut)
        (void)fprintf(stderr, "cyg-resolve: %s\n", cut);
    return NULL;
}

int main(int argc, char **argv)
{
    /* A closed pipe ends it quietly, even under a parent that ignores the signal. */
    (void)signal(SIGPIPE, SIG_DFL);
    struct error *error = run(argc, argv);
    if (!error)
        return EXIT_SUCCESS;
    AUTO_FREE char *message = text_printable(error->message);
    (void)fprintf(stderr, "cyg-resolve: %s\n", message);
    error_free(error);
    return STATUS_TROUBLE;
}
