/* The inside of a shadow stack, for the files of this folder.
 *
 * An event names its function by a tag: its kind and its id (arch/event.h). Each shadow stack has a
 * table from a caller's tag, a callee's tag and a return address to the slot that counts that arc.
 * Frames are matched with events by stack pointer, which closes the frames that an exception or a
 * longjmp has skipped. */
#pragma once

#include "launcher/replay/batch.h"
#include "launcher/replay/call_sites.h"
#include "launcher/replay/clock.h"
#include "launcher/replay/fibers.h"
#include "launcher/replay/kept_order.h"
#include "launcher/replay/table.h"
#include "report/recording/call_time.h"

/* An entry's tag has no kind bits set, so a frame keeps its flags there. */
enum frame_flag {
    /* No function: the bottom of a stack, or where a signal handler starts. */
    FRAME_BARRIER = 1,
    /* It may have returned without an event. */
    FRAME_UNSURE = 2,
    /* Its return has no event, and is inferred from the next one (arch/planner/calls.h). A frame
     * that has made a tail call is such a one too, since it ends with its callee. */
    FRAME_INFERRED = 4,
    /* Both together: it jumped into a PLT entry that was not bound yet. */
    FRAME_BINDING = FRAME_UNSURE | FRAME_INFERRED,
    /* A hook reported it. Its tag holds its function record, plus one, in place of an id. */
    FRAME_HOOKED = 8,
};

/* A bit that no token of an arc has: `paths` holds the call path of this frame. It is kept in the
 * token so that pushing a frame clears it at no cost. */
#define TOKEN_HAS_PATH 1U

/* How much of a call its timer covers. Only a whole call can be the shortest or the longest. */
enum call_extent {
    CALL_WHOLE,
    CALL_RESUMED, /* A fiber's. It is whole with its `earlier_stretches`. */
    CALL_PARTIAL, /* Its start or its end is not seen, as at a fork, an attach or a detach. */
};

/* A call in progress, or with FRAME_BARRIER, a boundary between calls. */
struct frame {
    /* Laid out as an event's head. The replay loop stores it whole, since a load that spans two
     * recent stores has to wait for both. */
    union {
        uint64_t head;
        struct {
            uint32_t tag;
            uint32_t stack; /* The low half of the stack pointer. Odd only in a barrier. */
        };
    };
    uint32_t token;  /* Of its arc, and maybe TOKEN_HAS_PATH. */
    uint32_t timing; /* With `timed`: indexes `timings`. */
    union {
        /* A call. */
        struct {
            target_addr site;           /* The return address. */
            uint64_t earlier_stretches; /* With CALL_RESUMED: how long it had run before. */
        };
        /* A barrier. Both are as event_stack_for gives them, or 0 if there is none. */
        struct {
            target_addr signal_frame;
            target_addr alternate_stack; /* The lowest address of the one that the handler is on. */
        };
    };
    struct call_timer timer; /* With `timed`. A barrier only collects the time of its callees. */

    /* Only with FRAME_HOOKED. */
    uint32_t function; /* The low half of its address. */
    bool outermost;    /* Not inlined, so the frames that tail-called it end with it. */
    bool adopted;      /* It began before the probes. */

    uint8_t extent; /* With `timed`: an enum call_extent. */
};

_Static_assert(offsetof(struct frame, site) - offsetof(struct frame, token) ==
                   offsetof(struct call_origin, site),
               "a frame holds a struct call_origin");

/* The bottom of a stack has no address. Giving it one far above the first frame lets the replay
 * loop treat it as any caller. */
#define BOTTOM_DISTANCE 0x40000001U

/* The times of one arc. */
struct timing {
    uint32_t arc;
    uint32_t depth; /* Indexes the shadow stack's depths, where its callee's frames are counted. */
    struct time_sums sums;
    uint64_t min, max;
    struct durations durations;
};

/* All that an ordinary call or return changes. The replay loop keeps a copy in registers. */
struct position {
    struct frame *top;
    uint32_t *token;  /* Where the next one goes. */
    uint32_t returns; /* Since the last token. */

    uint8_t *ticks;  /* Where the next time goes. */
    uint64_t offset; /* Taken off an event's tick << COST_SHIFT to give the clock. */
    uint64_t clock;  /* In recorded units. Never goes back. */
    uint64_t clock_written;
};

/* How a thread has lately split its time, in ticks << COST_SHIFT. */
struct recent_work {
    uint64_t clock, offset; /* Up to where this is known. */
    double program, probes;
    double all_probes; /* Since the thread began. */
};

struct replay_space {
    const struct code_map *code;
    struct fibers *fibers;
    ARRAY(uint32_t) discounts; /* The ids from shadow_discount that have not come yet. */
};

struct shadow_stack {
    struct position at;
    struct table table;
    struct site_cache sites;
    struct replay *replay;
    struct replay_space *space;
    uint64_t probe_cost; /* This and `timed` are copies of the replay's. */
    bool timed;
    uint32_t thread; /* Its record. */
    bool has_hooks;  /* Instrumented code has run on it. */

    /* The counts of these three lag behind `at`. */
    ARRAY(struct frame) frames;
    ARRAY(uint32_t) tokens;
    byte_array ticks;

    struct batch batch;
    struct stamps stamps;
    struct kept_order kept;

    byte_array values; /* The batch's. It has no items until the thread has made a fetch. */

    ARRAY(struct timing) timings;
    ARRAY(uint32_t) depths; /* For each function, how many of its frames are on the stack. */

    /* Since the sums were last written. */
    uint64_t lost_events, tokens_written;

    /* With `timed`. A gap between events that is longer may hold a wait for a core. */
    int64_t long_gap; /* In ticks << COST_SHIFT. */
    struct core_wait_source core_waits;
    struct recent_work recent_work;
    uint64_t stopped_for;     /* The length of its stops since its last event. */
    uint64_t resumed_at;      /* The tick when the first of those ended, or UINT64_MAX. */
    uint64_t last_resumed_at; /* The tick when its latest stop ended. */
    bool resumed_in_probe;    /* That stop found it in a probe, among dense calls. */

    struct capture_listener *listeners;
    ARRAY(uint32_t) paths; /* By depth: see call_paths.h. Its count stays 0. */

    target_addr on_stack;    /* Any address on the present stack, as event_stack_for gives it. */
    target_addr last_landed; /* The latest EVENT_LAND on it, likewise, or 0. */
    bool alternate_stacks;   /* False if no handler on an alternate stack has a frame. */
};

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Positive if `outer` is further from the top of the stack than `inner`. */
ALWAYS_INLINE int32_t stack_distance(uint32_t outer, uint32_t inner)
{
    return (int32_t)(outer - inner);
}

static inline bool frame_is_function(const struct frame *frame)
{
    return !(frame->tag & FRAME_BARRIER);
}

ALWAYS_INLINE bool frame_is_inferred(const struct frame *frame)
{
    return (frame->tag & FRAME_BINDING) == FRAME_INFERRED;
}

static inline bool frame_is_binding(const struct frame *frame)
{
    return (frame->tag & FRAME_BINDING) == FRAME_BINDING;
}

/* As stack_of_event, for an EVENT_CALL. */
ALWAYS_INLINE uint32_t stack_of_call(uint64_t head)
{
    return call_stack_of(head) & ~1U;
}

/* Its tag without the flags that may change while it is on the stack. */
static inline uint32_t frame_plain_tag(const struct frame *frame)
{
    return frame->tag & ~(uint32_t)FRAME_BINDING;
}

/* Before the frame of a tail call is pushed on it. With `timed`, no return is inferred. */
ALWAYS_INLINE void frame_hand_over(struct frame *frame, bool timed)
{
    frame->head = (frame->head & ~(uint64_t)FRAME_BINDING) | (timed ? 0 : FRAME_INFERRED);
}

/* The key of an arc's slot has the caller's tag above the callee's. The table holds other answers
 * too, whose keys have one of these in the caller's place. No frame has such a tag, since ids start
 * at 1. */
enum key_kind {
    KEY_JUMP = 8, /* An EVENT_TAIL and its target. The value is an enum jump_verdict. */
    KEY_COUNT,    /* An EVENT_COUNT. */
    KEY_TIMING,   /* An arc. The value is its timing. */
    KEY_DEPTH,    /* A function record. The value is its depth. */
    KEY_HOOKED,   /* A hook's function. The value is its record, or NO_INDEX. */
    KEY_LEFT_OUT, /* The low half of one that has no record. */
    KEY_SITE,     /* The token of an arc. Its slot takes the counts that leave the site cache. */
};

ALWAYS_INLINE uint64_t key_of(uint32_t caller, uint32_t tag)
{
    return (uint64_t)caller << 32 | tag;
}

enum jump_verdict {
    JUMP_STAYS,     /* Inside its function. */
    JUMP_TO_PROBED, /* An entry event follows. */
    JUMP_LEAVES,    /* To code that logs nothing: the function has left the stack. */
    JUMP_BINDS,     /* To a PLT entry, so either of the last two. */
};

/* Appends the time since the last one, as ULEB128. */
ALWAYS_INLINE void position_write_time(struct position *at)
{
    uint64_t elapsed = at->clock - at->clock_written;
    at->clock_written = at->clock;
    for (; __builtin_expect(elapsed >= 0x80, 0); elapsed >>= 7)
        *at->ticks++ = (uint8_t)(elapsed | 0x80);
    *at->ticks++ = (uint8_t)elapsed;
}

/* Needs at most TOKEN_MAX_RETURNS returns pending, and room. */
ALWAYS_INLINE void position_write_token(struct position *at, uint32_t token)
{
    *at->token++ = token | at->returns;
    at->returns = 0;
}

ALWAYS_INLINE void position_count(struct position *at, struct slot *slot)
{
    slot->calls++;
    position_write_token(at, slot->value);
}

/* Counts a call along the arc of `slot` and pushes its frame. */
ALWAYS_INLINE void position_call(struct position *at, struct shadow_stack *shadow,
                                 struct slot *slot, uint32_t stack, target_addr site, bool timed)
{
    uint32_t tag = slot->callee_tag, token = slot->value, timing = slot->timing;
    position_count(at, slot);
    struct frame *frame = ++at->top;
    frame->head = (uint64_t)stack << 32 | tag;
    frame->token = token;
    frame->site = site;
    if (timed) {
        frame->timing = timing;
        call_timer_start(&frame->timer, at->clock);
        frame->extent = CALL_WHOLE;
        shadow->depths.items[shadow->timings.items[timing].depth]++;
        position_write_time(at);
    }
}

/* Adds to its arc the time of a call that leaves the stack, and returns that time. */
ALWAYS_INLINE uint64_t frame_stop_timer(struct frame *frame, struct shadow_stack *shadow,
                                        uint64_t clock)
{
    struct timing *timing = &shadow->timings.items[frame->timing];
    struct call_time time = call_timer_stop(&frame->timer, &frame[-1].timer, clock);
    time_sums_add(&timing->sums, time, &shadow->depths.items[timing->depth]);
    return time.elapsed;
}

ALWAYS_INLINE void timing_add_whole_call(struct timing *timing, uint64_t elapsed)
{
    timing->min = elapsed < timing->min ? elapsed : timing->min;
    timing->max = elapsed > timing->max ? elapsed : timing->max;
    durations_add(&timing->durations, elapsed, 1);
}

/* Pops the top frame, which is a function's. */
ALWAYS_INLINE void position_return(struct position *at, struct shadow_stack *shadow, bool timed)
{
    struct frame *frame = at->top--;
    at->returns++;
    if (timed) {
        struct timing *timing = &shadow->timings.items[frame->timing];
        uint64_t elapsed = frame_stop_timer(frame, shadow, at->clock);
        if (__builtin_expect(frame->extent == CALL_WHOLE, 1))
            timing_add_whole_call(timing, elapsed);
        else if (frame->extent == CALL_RESUMED)
            timing_add_whole_call(timing, frame->earlier_stretches + elapsed);
        position_write_time(at);
    }
}

/* replay.c */

double replay_ticks_per_ns(const struct replay *replay);

/* shadow_stack.c */

/* Makes room for `events` more calls, and for every frame to return. */
void shadow_reserve(struct shadow_stack *shadow, size_t events);

/* Makes room for `words` more in the tokens. Unlike shadow_reserve, it never moves the frames. */
void shadow_reserve_words(struct shadow_stack *shadow, size_t words);

/* Writes a token that is not a call. */
void shadow_write_operation(struct shadow_stack *shadow, enum token_operation operation);

/* Writes the tokens to the recording if there are enough of them. */
void shadow_write_if_due(struct shadow_stack *shadow);

/* Counts a call along the arc of `slot` and pushes its frame, for which there must be room. */
void shadow_push(struct shadow_stack *shadow, struct slot *slot, uint32_t stack, target_addr site);

/* Pops the top frame, whatever it is. */
void shadow_pop(struct shadow_stack *shadow);

/* Pops the frames whose stack pointer is at `stack` or deeper. */
void shadow_pop_through(struct shadow_stack *shadow, uint32_t stack);

/* Pushes a frame that is already in progress. */
void shadow_resume(struct shadow_stack *shadow, struct frame frame);

/* Pops the top frame without ending its call. The time that it has had goes to this thread. */
struct frame shadow_suspend(struct shadow_stack *shadow);

static inline bool shadow_is_empty(const struct shadow_stack *shadow)
{
    return shadow->at.top == shadow->frames.items;
}

/* clock.c */

/* The shadow stack's timing for the arc behind a token. 0 without `timed` or --slow. */
uint32_t shadow_timing(struct shadow_stack *shadow, uint32_t token);

/* What the clock shows at `tick`, if no event comes before. */
uint64_t shadow_clock_at(const struct shadow_stack *shadow, uint64_t tick);

/* The time that the thread lost to the profiler between this clock and an event at `tick`, in
 * ticks << COST_SHIFT. It is 0 unless `tick` is from `resumed_at` on, or ends a long gap. */
uint64_t shadow_delays_before(struct shadow_stack *shadow, uint64_t clock, uint64_t offset,
                              uint64_t tick);

/* arcs.c */

/* The slot that counts calls from the frame tagged `caller`, or from KEY_COUNT, to the function
 * that is tagged `tag`. NULL if there is no such function. */
struct slot *shadow_arc(struct shadow_stack *shadow, uint32_t caller, uint32_t tag,
                        target_addr site);

/* The same for the slot at `key` and `address`. The caller is the key's. */
struct slot *shadow_arc_at(struct shadow_stack *shadow, uint64_t key, uint64_t address,
                           uint32_t tag, target_addr site);

/* The record of the function that is tagged `tag`, or NO_INDEX. */
uint32_t shadow_function_record(struct shadow_stack *shadow, uint32_t tag);

/* The verdict on the probed function that holds `address`, with its id. NULL if there is none. */
const struct function_verdict *shadow_verdict_at(const struct shadow_stack *shadow,
                                                 target_addr address, uint32_t *id);

/* That of the module's first mapping in the shadow stack's space. */
target_addr shadow_bias_of(const struct shadow_stack *shadow, const struct module *module);

static inline uint32_t arc_of_token(uint32_t token)
{
    return (token >> TOKEN_SHIFT) - TOKEN_FIRST_ARC;
}

enum jump_verdict shadow_judge_jump(struct shadow_stack *shadow, uint32_t tag, target_addr target);

/* loop.c */

/* Pops the top frame, which is hooked, and the frames that tail-called it. */
void shadow_pop_hooked(struct shadow_stack *shadow);

/* calls.c: the events that the replay loop does not handle by itself. */

/* False if there is no such function, and so no frame was pushed. */
bool shadow_on_enter(struct shadow_stack *shadow, uint32_t tag, uint32_t stack, target_addr site);
void shadow_on_tail(struct shadow_stack *shadow, uint64_t head, target_addr target);
void shadow_on_count(struct shadow_stack *shadow, uint64_t head);

/* Pops the unsure frames that a call from `site` shows to have returned. */
void shadow_pop_unsure(struct shadow_stack *shadow, target_addr site);

/* The top frame's tag, as the key of a call from `site` must have it. */
uint32_t shadow_caller_tag(const struct shadow_stack *shadow, uint32_t stack, target_addr site);

/* fibers.c */

void shadow_on_land(struct shadow_stack *shadow, target_addr stack);
void shadow_on_switch_out(struct shadow_stack *shadow, target_addr stack);
void shadow_on_switch_in(struct shadow_stack *shadow, uint32_t id, target_addr stack);
