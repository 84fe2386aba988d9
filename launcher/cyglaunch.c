/* cyglaunch: profiles a program that it starts or attaches to. */
#include <errno.h>

#include "arch/decoding_library.h"
#include "base/text.h"
#include "launcher/control/dispatch.h"
#include "launcher/control/rescue.h"
#include "launcher/control/session.h"
#include "launcher/host/clock_source.h"
#include "launcher/host/progress.h"
#include "launcher/modules/list.h"
#include "launcher/modules/other_names.h"
#include "launcher/target/procfs.h"
#include "launcher/target/program.h"
#include "launcher/target/spawn.h"
#include "report/output/run_files.h"

static void close_run_files(struct run_files **files)
{
    if (*files)
        run_files_close(*files);
}

/* As a note in the recording, or with no tracer, on stderr. */
static void tell_unmatched(const struct scope *scope, const struct tracer *tracer)
{
    static const char *const flags[] = {"-f", "-x", "-l", "--program", "--slow"};
    const glob_list *lists[] = {&scope->functions, &scope->excluded, &scope->libraries,
                                &scope->programs, &scope->slow};
    for (size_t i = 0; i < COUNT_OF(lists); i++)
        array_each(glob, lists[i]) {
            if (glob->matched)
                continue;
            bool asks_for_probes = lists[i] == &scope->functions || lists[i] == &scope->slow;
            const char *library = tracer && asks_for_probes
                                      ? other_names_find_library(&tracer->modules, glob->pattern)
                                      : NULL;
            AUTO_FREE char *advice =
                library ? memory_format(" It is in %s; add -l %s.", library, library) : NULL;
            AUTO_FREE char *note =
                memory_format("%s '%s' matched nothing.%s", flags[i], glob->pattern, advice ?: "");
            AUTO_FREE char *printable = text_printable(note);
            if (tracer)
                recording_add_note(tracer->writer, note);
            else
                (void)fprintf(stderr, "cyglaunch: %s\n", printable);
        }
}

static struct error *record_and_report(struct session *session, struct run_files *files)
{
    const struct options *options = session->options;
    if (options->scope.counts_only || options->no_cyglog)
        run_files_omit_cyglog(files);
    session_run(session);
    tell_unmatched(&options->scope, &session->tracer);
    struct error *recording_error = session_finish(session);
    struct error *report_error = run_files_finish(files, options->quiet ? NULL : stderr);
    if (!recording_error)
        return report_error;
    error_free(report_error);
    return recording_error;
}

static struct error *launch(struct options *options, const char *path, int *exit_status)
{
    CLEANUP(close_run_files) struct run_files *files = NULL;
    TRY(run_files_open(options->output, &files));

    CLEANUP(session_end) struct session session = {0};
    sigset_t inherited_mask;
    session_block_signals(&session, &inherited_mask);
    pid_t pid;
    TRY(spawn_program(path, options->argv, &inherited_mask, &pid, exit_status));
    session.run.pid = pid;
    rescue_arm(&session);
    struct recording_writer *writer;
    TRY(run_files_start(files, pid, &writer));

    AUTO_FREE char *command = procfs_command(pid);
    session_start(&session, options, writer, run_files_text_logs(files), pid, command);
    /* Only now, since its tables would make the forks above slower. */
    struct error *missing = scope_plants(&options->scope) ? decoding_library_load() : NULL;
    if (missing) {
        error_free(session_finish(&session));
        return missing;
    }
    dispatch_stop(&session.tracer, pid, (struct stop){.kind = STOP_EXEC});
    struct error *error = record_and_report(&session, files);
    if (!error && !session.run.has_exit_status)
        standard_error_close(&session.standard_error);
    int status = session.run.has_exit_status
                     ? session.run.exit_status
                     : forwarding_until_exit(&session.forwarding, &session.signals);
    *exit_status = error ? EXIT_LAUNCHER_FAILED : status;
    return error;
}

static struct error *attach(struct options *options, int *exit_status)
{
    CLEANUP(session_end) struct session session = {0};
    struct attach_target target;
    TRY(service_find(&session.service, &options->pids, options->tree, &target));
    CLEANUP(close_run_files) struct run_files *files = NULL;
    TRY(run_files_open(options->output, &files));

    session_block_signals(&session, NULL);
    stop_ask_for_signals();
    rescue_arm(&session);
    struct recording_writer *writer;
    TRY(run_files_start(files, target.pid, &writer));
    AUTO_FREE char *command = procfs_command(target.live_tid);
    session_start(&session, options, writer, run_files_text_logs(files), target.pid, command);
    struct error *error = service_start(&session.service, &session.tracer, &target);
    if (error) {
        error_free(session_finish(&session));
        return error;
    }
    TRY(record_and_report(&session, files));
    *exit_status = EXIT_SUCCESS;
    return NULL;
}

static struct error *run(struct options *options, int *exit_status)
{
    if (!options->list)
        TRY(procfs_check_namespace());
    if ((options->scope.timed || options->scope.slow.count) && !options->list)
        TRY(clock_source_check_ticks());
    if (options->pids.count || options->list)
        TRY(decoding_library_load());
    if (!options->quiet)
        progress_enable();
    if (options->pids.count)
        return attach(options, exit_status);
    AUTO_FREE char *path = NULL;
    struct error *error = program_find(options->argv[0], &path);
    if (error) {
        *exit_status = error->errnum == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN;
        return error;
    }
    if (!options->list)
        return launch(options, path, exit_status);
    TRY(list_program(path, &options->scope, stdout));
    tell_unmatched(&options->scope, NULL);
    *exit_status = EXIT_SUCCESS;
    return NULL;
}

int main(int argc, char **argv)
{
    int exit_status = EXIT_LAUNCHER_FAILED;
    memory_map_large_blocks();
    rescue_arm(NULL);
    struct options options;
    struct error *error = options_parse(argc, argv, &options);
    if (!error) {
        if (options.help)
            options_print_help(stdout);
        else if (options.version)
            puts("cyglaunch " VERSION);
        else
            error = run(&options, &exit_status);
        rescue_arm(NULL);
        exit_status = options.help || options.version ? EXIT_SUCCESS : exit_status;
        options_free(&options);
    }
    if (error) {
        AUTO_FREE char *message = text_printable(error->message);
        (void)fprintf(stderr, "cyglaunch: %s\n", message);
        error_free(error);
    }
    return exit_status;
}
