#include "tests/unit_support/made_recording.h"

#include <check.h>
#include <sys/mman.h>

void made_start(struct made_recording *made, unsigned threads)
{
    *made = (struct made_recording){
        .fd = memfd_create("recording", 0),
        .run = {.command = "app", .host = "here", .probed = true, .tick_hz = MADE_TICK_HZ},
    };
    (void)snprintf(made->path, sizeof made->path, "/proc/self/fd/%d", made->fd);
    struct recording_writer *writer = made->writer = recording_create(dup(made->fd), made->path);
    recording_add_module(
        writer, &(struct module_record){.path = "/app", .coverage[COVERAGE_JUMP] = MADE_FUNCTIONS});
    recording_add_process(writer, &(struct process_record){.pid = 100, .command = "app"});
    for (unsigned i = 0; i < threads; i++)
        recording_add_thread(writer, &(struct thread_record){.tid = 100 + (tid_t)i, .name = "t"});
    for (uint32_t i = 0; i < MADE_FUNCTIONS; i++) {
        recording_add_function(writer, &(struct function_record){.address = 0x1000 * (i + 1),
                                                                 .symbol = (char[]){'a' + i, '\0'},
                                                                 .coverage = COVERAGE_JUMP});
        recording_add_arc(writer,
                          &(struct arc_record){.caller = NO_INDEX, .callee = i, .site = 0x10 + i});
    }
}

void made_events(struct made_recording *made, uint32_t thread, const char *script)
{
    AUTO_ARRAY ARRAY(uint32_t) tokens = {0};
    AUTO_ARRAY byte_array ticks = {0};
    uint64_t calls[MADE_FUNCTIONS] = {0};
    uint32_t returns = 0;
    for (const char *at = script; *at; at++) {
        if (*at != '^' && made->run.timed)
            array_push(&ticks, 1);
        if (*at == ')' && ++returns < TOKEN_MAX_RETURNS && at[1])
            continue;
        uint32_t operation = *at == ')'   ? TOKEN_NOTHING
                             : *at == '/' ? TOKEN_SUSPEND
                             : *at == '^' ? TOKEN_RESUME
                                          : TOKEN_FIRST_ARC + (uint32_t)(*at - 'a');
        if (operation >= TOKEN_FIRST_ARC && (at == script || at[-1] != '^'))
            calls[*at - 'a']++;
        array_push(&tokens, operation << TOKEN_SHIFT | returns);
        returns = 0;
    }
    recording_add_events(made->writer,
                         &(struct events_record){thread, tokens.items, tokens.count, ticks.items,
                                                 .ticks_size = ticks.count});
    for (uint32_t arc = 0; arc < MADE_FUNCTIONS; arc++)
        if (calls[arc])
            recording_add_tally(made->writer, &(struct tally_record){thread, arc, calls[arc],
                                                                     .min_ticks = UINT64_MAX});
}

struct profile *made_finish(struct made_recording *made)
{
    struct profile *profile;
    ck_assert_ptr_null(recording_finish(made->writer, &made->run));
    ck_assert_ptr_null(
        profile_load((const char *[]){made->path}, 1, &(struct profile_filter){0}, &profile));
    return profile;
}

char *made_report(const struct profile *profile, format_writer *write, const struct view *view)
{
    char *text;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    ck_assert_ptr_null(write(profile, view, out));
    ck_assert_int_eq(fclose(out), 0);
    return text;
}
