#include "report/profile/arguments.h"

#include "base/pool.h"

/* A command line is its words with spaces between, so the program is the first word, unless the
 * executable's path shows that a space is part of its name. */
static size_t program_length(const struct profile *profile, const char *command,
                             uint32_t executable)
{
    size_t first_word = strcspn(command, " ");
    if (executable == NO_INDEX)
        return first_word;
    const char *path = profile->modules.items[executable].path;
    size_t start = strspn(command, "./"), size = strlen(command), path_size = strlen(path);
    for (size_t end = first_word + 1; end <= size && end - start <= path_size; end++)
        if ((!command[end] || command[end] == ' ') &&
            !memcmp(command + start, path + path_size - (end - start), end - start))
            return end;
    return first_word;
}

static const char *program_of(struct profile *profile, const char *command, uint32_t executable)
{
    AUTO_FREE char *program = memory_string(command);
    program[program_length(profile, command, executable)] = '\0';
    return pool_string(profile->strings, program);
}

/* One command line can be the start of another, so the longest that fits is the one quoted. */
static const struct profile_process *quoted_process(const struct profile *profile, const char *text)
{
    const struct profile_process *quoted = NULL;
    array_each(process, &profile->processes)
        if (strstr(text, process->command) &&
            process->command[program_length(profile, process->command, process->executable)] &&
            (!quoted || strlen(process->command) > strlen(quoted->command)))
            quoted = process;
    return quoted;
}

static const char *without_arguments(struct profile *profile, const char *text)
{
    for (const struct profile_process *quoted; (quoted = quoted_process(profile, text));) {
        const char *start = strstr(text, quoted->command);
        size_t kept =
            (size_t)(start - text) + program_length(profile, quoted->command, quoted->executable);
        AUTO_FREE char *shorter =
            memory_format("%.*s%s", (int)kept, text, start + strlen(quoted->command));
        text = pool_string(profile->strings, shorter);
    }
    return text;
}

static uint32_t first_executable(const struct profile *profile)
{
    return profile->processes.count ? profile->processes.items[0].executable : NO_INDEX;
}

void profile_remove_arguments(struct profile *profile)
{
    array_each(note, &profile->notes) {
        const char *shorter = without_arguments(profile, *note);
        array_each(reason, &profile->incomplete_because)
            *reason = *reason == *note ? shorter : *reason;
        *note = shorter;
    }
    profile->run.command = program_of(profile, profile->run.command, first_executable(profile));
    array_each(recording, &profile->recordings)
        recording->run.command = program_of(profile, recording->run.command, NO_INDEX);
    array_each(process, &profile->processes)
        process->command = program_of(profile, process->command, process->executable);
}
