#include "launcher/modules/list.h"

#include <fcntl.h>
#include <inttypes.h>
#include <spawn.h>
#include <sys/wait.h>

#include "base/text.h"
#include "launcher/modules/planning.h"

static const char *const COVERAGE_WORDS[COVERAGE_COUNT] = {
    [COVERAGE_JUMP] = "jump",
    [COVERAGE_ENTRY_ONLY] = "entry-only",
    [COVERAGE_BREAKPOINT] = "breakpoint",
    [COVERAGE_SKIPPED] = "skipped",
};

static void print_function(const struct image *image, const struct image_function *function,
                           struct function_names names, struct function_verdict verdict, FILE *out)
{
    AUTO_FREE char *name =
        function->symbol
            ? function_names_title(&names)
            : memory_format("%s+0x%" PRIx64, basename(image_path(image)), function->address);
    AUTO_FREE char *printable = text_printable(name);
    fprintf(out, "  %8" PRIx64 "  %-10s  %s%s%s\n", function->address,
            COVERAGE_WORDS[verdict.coverage], printable, verdict.reason ? ": " : "",
            verdict.reason ?: "");
}

static void list_module(struct image *image, struct scope *scope, FILE *out)
{
    CLEANUP(module_plan_free)
    struct module_plan plan = planning_run(
        &(struct planning_job){.image = image, .scope = scope, .is_own = true, .in_scope = true});
    size_t count, totals[COVERAGE_COUNT] = {0};
    const struct image_function *functions = image_functions(image, &count);
    for (size_t i = 0; i < count; i++) {
        struct function_verdict *verdict = &plan.verdicts[i];
        if (plan.uses_ring_register && verdict->coverage != COVERAGE_OUT_OF_SCOPE)
            *verdict = (struct function_verdict){
                COVERAGE_SKIPPED, "its module uses the register that probes need", .hooked = false};
        totals[verdict->coverage]++;
    }

    AUTO_FREE char *path = text_printable(image_path(image));
    fprintf(out, "%s: %zu functions", path, count - totals[COVERAGE_OUT_OF_SCOPE]);
    for (unsigned coverage = COVERAGE_JUMP; coverage < COVERAGE_COUNT; coverage++)
        if (totals[coverage])
            fprintf(out, ", %zu %s", totals[coverage], COVERAGE_WORDS[coverage]);
    fputc('\n', out);
    for (size_t i = 0; i < count; i++)
        if (plan.verdicts[i].coverage != COVERAGE_OUT_OF_SCOPE)
            print_function(image, &functions[i], image_function_names(image, (uint32_t)i),
                           plan.verdicts[i], out);
}

static struct error *open_image(const char *path, struct image **out)
{
    int fd = open(path, O_RDONLY | O_CLOEXEC);
    return fd < 0 ? error_errno("cannot read %s", path) : image_open(fd, path, out);
}

/* A line is "\tNAME => PATH (ADDRESS)" or "\tPATH (ADDRESS)". The vDSO's has no path. */
static struct error *list_library(char *line, struct scope *scope, FILE *out)
{
    char *arrow = strstr(line, " => "), *end = strrchr(line, '(');
    char *name = arrow ? arrow + strlen(" => ") : line + strspn(line, "\t");
    if (!end || end <= name)
        return NULL;
    end[-1] = '\0';
    AUTO_FREE char *path = arrow || strchr(name, '/') ? realpath(name, NULL) : NULL;
    if (!path)
        return NULL;
    struct image *image = NULL;
    TRY(open_image(path, &image));
    if (scope_has_library(scope, path, image))
        list_module(image, scope, out);
    image_close(image);
    return NULL;
}

/* A path may hold newlines, so an entry ends only at one that a tab follows. NULL at the end. */
static char *next_entry(char **rest)
{
    char *entry = *rest, *end = entry ? strstr(entry, "\n\t") : NULL;
    *rest = end ? end + 1 : NULL;
    if (end)
        *end = '\0';
    return entry;
}

/* Only the dynamic loader knows all the places where it looks. With --list it maps the libraries
 * and stops, before any constructor. */
static struct error *list_libraries(const char *loader, const char *program, struct scope *scope,
                                    FILE *out)
{
    int ends[2];
    AUTO_FREE char *path = realpath(program, NULL);
    if (!path || pipe2(ends, O_CLOEXEC) != 0)
        return error_errno("cannot list the libraries of %s", program);
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    char *argv[] = {(char *)loader, "--list", path, NULL};
    pid_t child;
    int failure = posix_spawn(&child, loader, &actions, NULL, argv, environ);
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    AUTO_FCLOSE FILE *lines = fdopen(ends[0], "r");
    if (failure)
        return error_new("cannot run %s, the loader of %s: %s", loader, program, strerror(failure));

    struct error *error = NULL;
    AUTO_FREE char *line = NULL;
    size_t size = 0;
    if (lines && getdelim(&line, &size, '\0', lines) > 0)
        for (char *rest = line, *entry; !error && (entry = next_entry(&rest));)
            error = list_library(entry, scope, out);
    int status = 0;
    if (waitpid(child, &status, 0) == child && status != 0 && !error)
        return error_new("%s cannot find all the libraries of %s", loader, program);
    return error;
}

struct error *list_program(const char *path, struct scope *scope, FILE *out)
{
    struct image *image = NULL;
    TRY(open_image(path, &image));
    list_module(image, scope, out);
    const char *loader = image_interpreter(image);
    struct error *error = loader ? list_libraries(loader, path, scope, out) : NULL;
    image_close(image);
    return error;
}
