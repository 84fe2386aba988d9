/* What a recording holds. The records of each table are numbered from 0 in the order written, and
 * refer only to earlier records. Figures are increments: those with the same key add up. */
#pragma once

#include "base/coverage.h"
#include "base/types.h"
#include "report/recording/durations.h"

/* A part of the run, on the run's clock: real nanoseconds since the recording began. */
struct time_span {
    uint64_t from_ns, to_ns;
};

/* The run as a whole. Each one replaces the one before. */
struct run_record {
    const char *command, *host;
    pid_t pid;
    uint64_t started_unix_ns, wall_ns;
    uint32_t sample_hz; /* 0: no sampling. */
    bool probed;        /* Not -S. */
    bool counts_only;   /* --counts: it has tallies, but no events. */
    bool timed, wall, heap, attached;
    bool allocator_found; /* With `heap`: false means that the figures are unknown, not zero. */
    bool has_exit_status;
    int exit_status;
    int signal; /* With an exit status: the one that ended the program, or 0. */
    uint64_t lost_events;
    bool stamped;          /* With --slow: the calls of some functions have times. */
    uint64_t keep_last_ns; /* With --keep-last, or 0. */
    /* From this time on, no event or timed sample was left out. UINT64_MAX for never. */
    uint64_t whole_from_ns;
    uint64_t tick_hz;       /* With `timed`: the unit of all ticks. */
    uint64_t probe_cost_ps; /* With `timed`: what was taken out for each event. */
};

/* An ELF file, or an anonymous range of code such as a JIT's. */
struct module_record {
    const char *path;
    const char *build_id; /* In hex, or NULL. */
    bool anonymous;       /* Its link-time addresses are the run-time ones. */
    link_addr code_start, code_end;
    uint32_t coverage[COVERAGE_COUNT]; /* How many of its functions have each. */
    uint64_t code_offset;              /* Of `code_start` in the file. */
    /* For each function with a probe, in order: its address less that of the one before. */
    const uint64_t *probed_gaps;
    size_t probed_count;
};

/* Written if it was called, sampled, on a stack, or in scope and not fully probed. */
struct function_record {
    uint32_t module;
    link_addr address;
    uint64_t size;
    const char *symbol; /* Mangled, or NULL if it has no name. */
    enum coverage coverage;
    const char *reason;         /* Why it is not fully probed, or NULL. */
    const char *const *aliases; /* Its other symbols. */
    size_t alias_count;
    bool stamped; /* --slow names it. */
};

/* A process image. Both fork and exec start a new one. */
struct process_record {
    pid_t pid, parent_pid;
    uint32_t executable; /* A module, or NO_INDEX if it cannot be read. */
    const char *command;
};

struct mapping_record {
    uint32_t process, module;
    target_addr bias;
    bool unprobed; /* The module was planned, but this process never got its probes. */
    /* It is the process's `executable`, which its record has wrong if ld.so was the command. */
    bool is_program;
};

struct thread_record {
    uint32_t process;
    tid_t tid;
    const char *name; /* recording_rename_thread replaces it. */
};

/* The caller of an arc where frames cannot be followed. NO_INDEX is a known "none". */
#define CALLER_UNKNOWN (NO_INDEX - 1)

struct arc_record {
    uint32_t caller, callee; /* Functions. */
    uint32_t site_module;    /* NO_INDEX: `site` is a run-time address, or 0 if unknown. */
    link_addr site;          /* The return address. */
};

/* The calls of one thread along one arc. */
struct tally_record {
    uint32_t thread, arc;
    uint64_t calls;
    /* With `timed`. Time counts in `total` only while the callee is not also further up the stack,
     * so a function's total is the sum over the arcs into it. */
    uint64_t self_ticks, total_ticks;
    uint64_t min_ticks, max_ticks; /* Of whole calls. min > max if none ended. They do not add. */
    struct durations durations;    /* Of the same calls, in ticks. Release 0.1.0 kept none. */
};

/* A node in the tree of sampled stacks and heap stacks. */
struct frame_record {
    uint32_t parent;   /* The frame that called it, or NO_INDEX. */
    uint32_t module;   /* NO_INDEX: `address` is a run-time address. */
    uint32_t function; /* Or NO_INDEX. */
    link_addr address; /* In the running instruction: for a caller, the return address less one. */
};

/* One level of the source position of an address. The levels of an address follow each other,
 * innermost first. */
struct line_record {
    uint32_t module;
    link_addr address;
    const char *inlined; /* The inlined function's symbol; NULL at the last level. */
    const char *file;
    uint32_t line;
};

struct sample_record {
    uint32_t thread;
    uint32_t frame; /* The innermost. NO_INDEX: in a stub, so the profiler's own overhead. */
    uint64_t count, ns;
    bool truncated;       /* The stack ends before the thread's root. */
    const char *waits_in; /* With `wall`: the system call that it was blocked in, or NULL. */
};

/* With `wall`: time that a thread waited for a mutex. It is also in that thread's samples. */
struct lock_wait_record {
    uint32_t thread;
    target_addr address;
    const char *symbol; /* The global that the mutex is in, mangled, or NULL. */
    uint64_t offset;    /* Of the mutex in that global. */
    uint32_t holder;    /* A thread, or NO_INDEX if it is unknown. */
    uint32_t frame;     /* The holder's innermost, or NO_INDEX if it is unknown. */
    uint64_t ns;
};

enum sample_state {
    SAMPLE_RUNNING,
    SAMPLE_BLOCKED,
    SAMPLE_RUNNABLE, /* It waited for a core. */
    SAMPLE_PROFILER, /* It was in a probe, or waited for the launcher. */
};

/* A sample with its time. Its place among the thread's events is where they have that time. */
struct timed_sample {
    uint32_t thread;
    uint32_t frame; /* The innermost. NO_INDEX for the profiler's. */
    enum sample_state state;
    bool truncated;
    const char *waits_in;    /* A system call, or NULL. */
    uint64_t from_ns, to_ns; /* It was seen at `to_ns`, and stands for this span. */
    uint64_t ns;             /* The time in that state. */
    uint64_t uncut_ns;       /* For a reader: the same, before the sample was cut to a span. */
    /* What it added to a sample_record. Without `wall`, a wait adds nothing. */
    uint64_t count, summed_ns;
};

/* Each one replaces the one before with the same process, frame and kind. */
struct heap_site_record {
    uint32_t process, frame;
    uint64_t allocations, bytes, live_objects, live_bytes;
    uint64_t peak_bytes;  /* What it had live when its process had most. */
    const char *kind;     /* NULL for the heap. Else "mmap", or a name from --allocator. */
    uint64_t short_lived; /* Its blocks that were freed within SHORT_LIFE allocations. */
};

#define SHORT_LIFE 16

/* What one site added in a slice. Each figure may be negative. */
struct heap_change {
    int64_t frame, allocations, bytes, short_lived, live_bytes;
};

/* The blocks that one site allocated in a slice and never freed. */
struct heap_survivors {
    int64_t frame, objects, bytes;
    int64_t lost_objects, lost_bytes; /* Those of them that no pointer reached. */
};

/* A slice is a short part of the life of one heap. Its changes are written when it ends, and its
 * survivors in another record when the heap does. */
struct heap_slice_record {
    uint32_t process;
    const char *kind;
    struct time_span span; /* Its allocations and frees all happened within this. */
    const struct heap_change *changes;
    const struct heap_survivors *survivors;
    size_t change_count, survivor_count;
};

enum heap_fate {
    HEAP_DETACHED,
    HEAP_EXITED,
    HEAP_REPLACED, /* By an exec. */
};

/* Follows all survivors of a process. */
struct heap_end_record {
    uint32_t process;
    uint64_t ns;
    enum heap_fate fate;
    const char *unsearched_because; /* A clause. NULL if lost blocks were searched for. */
};

/* One thread of a process that a signal ended. */
struct crash_record {
    uint32_t thread;
    int signal;
    bool received; /* The signal was delivered to this thread. */
    pid_t sender;  /* With `received`: the process that sent it, or 0. */
    /* The fault that the thread had not got past, which may be in the hands of a handler. */
    int fault_signal, fault_code; /* As si_signo, or 0 for none, and as si_code. */
    target_addr fault_address;
    bool stack_overflow;
    uint32_t frame; /* The innermost. */
    uint32_t depth; /* Of the real stack. A deep recursion has fewer frame records. */
    bool truncated; /* The stack ends before the thread's root. */
};

/* The events of a thread are 32-bit tokens. The low byte says how many calls return first. The rest
 * is an operation. */
enum token_operation {
    TOKEN_NOTHING,
    TOKEN_SUSPEND, /* The top frame leaves the thread without returning: a fiber switch. */
    TOKEN_RESUME,  /* The next token's arc is a call already in progress: a fiber, fork, attach. */
    TOKEN_LOG, /* The next word is no token: it numbers the text log of what follows, or is 0. */
    TOKEN_ABANDON, /* The top frame never ends: its thread or the thread's recording ends first. */
    /* These are marks, as TOKEN_LOG is. marks.h has the words that follow them. */
    TOKEN_STACK,  /* These calls are in progress. */
    TOKEN_GAP,    /* Calls are left out here, up to the next TOKEN_STACK. */
    TOKEN_TIME,   /* The thread was here at this time. */
    TOKEN_VALUES, /* A call in progress has the next values of the stream. */
    TOKEN_STAMP,  /* The next event happened at this time. */
    TOKEN_CLOCKS, /* With `timed`: ties the thread's clock to the run's. Its place means nothing. */
    TOKEN_FIRST_ARC = 16, /* Plus an arc: a call. */
};

#define TOKEN_SHIFT 8
#define TOKEN_MAX_RETURNS 255
#define TOKEN_MAX_ARCS ((UINT32_C(1) << (32 - TOKEN_SHIFT)) - TOKEN_FIRST_ARC)

/* The next events of one thread. */
struct events_record {
    uint32_t thread;
    const uint32_t *tokens;
    size_t token_count;
    /* With `timed`: for each return, suspension, resumption and call, the ticks since the one
     * before as ULEB128, less the probes' cost. A thread's first counts from the run's start. */
    const uint8_t *ticks;
    size_t ticks_size;
    struct time_span span; /* They all happened within it. */
    uint32_t calls;        /* About how many there are. */
    bool stands_alone;     /* They start with a TOKEN_STACK. */
    /* What the fetch of each TOKEN_VALUES took, in ULEB128 numbers: its words, or else twice the
     * size of its text, plus one if that was cut. The text follows. */
    const uint8_t *values;
    size_t values_size;
};
