/* The inside of a track, for the files of this folder. */
#pragma once

#include "launcher/replay/replay.h"
#include "launcher/replay/table.h"

/* An entry's tag has no kind bits set, so a frame keeps its flags there. */
enum frame_flag {
    /* No function: the bottom of a stack, or where a signal handler starts. */
    FRAME_BARRIER = 1,
    /* It may have returned without an event. */
    FRAME_UNSURE = 2,
    /* It jumped into a PLT entry that was not bound yet. */
    FRAME_BINDING = 4,
    /* A hook reported it. Its tag holds its function record, plus one, in place of an id. */
    FRAME_HOOKED = 8,
};

/* A bit that no token of an arc has: the heap knows the stack of this frame's callers. */
#define TOKEN_HAS_NODE 1U

struct frame {
    uint32_t tag;
    uint32_t stack;   /* The low half of the stack pointer. Odd only in a barrier. */
    uint32_t token;   /* Of its arc, and maybe TOKEN_HAS_NODE. */
    uint32_t timing;  /* Indexes the track's timings. */
    target_addr site; /* The return address; in a barrier, the signal frame or 0. */
    uint64_t started; /* By the track's clock; in a barrier, the bottom of the alternate stack. */
    uint64_t in_callees;

    /* Only with FRAME_HOOKED. */
    uint32_t function; /* The low half of its address. */
    bool outermost;    /* Not inlined, so the frames that tail-called it end with it. */
    bool adopted;      /* It began before the probes. */

    bool partial; /* With `timed`: only part of the call is seen here, so it is no minimum or
                     maximum. */
};

/* The bottom of a stack has no address. Giving it one far above the first frame lets the replay
 * loop treat it as any caller. */
#define BOTTOM_DISTANCE 0x40000001U

/* The times of one arc. */
struct timing {
    uint32_t arc;
    uint32_t depth; /* Indexes the track's depths, where its callee's frames are counted. */
    uint64_t self, total, min, max;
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
};

struct track {
    struct position at;
    struct table table;
    struct replay *replay;
    struct space *space;
    uint32_t thread;
    bool timed;
    bool has_hooks; /* Instrumented code has run on it. */

    /* The counts of these three lag behind `at`. */
    ARRAY(struct frame) frames;
    ARRAY(uint32_t) tokens;
    byte_array ticks;

    ARRAY(struct timing) timings;
    ARRAY(uint32_t) depths;

    /* With `timed`. A gap between events that is longer may hold a wait of `owner` for a core. */
    int64_t long_gap; /* In ticks << COST_SHIFT. */
    struct thread *owner;
    struct recent_work recent_work;
    /* The length of the stops since its last event, and the tick when the first of them ended, or
     * UINT64_MAX. */
    uint64_t stood, resumed_at;
    uint64_t last_resumed_at;

    struct requests *requests; /* Its calls to allocators, or NULL. */

    target_addr on_stack;    /* Any address on the present stack, less EVENT_STACK_BIAS. */
    target_addr last_landed; /* The latest EVENT_LAND on it, likewise, or 0. */
    bool alternate_stacks;   /* False if no handler on an alternate stack has a frame. */
};

#define ALWAYS_INLINE static inline __attribute__((always_inline))

/* Positive if `outer` is further from the top of the stack than `inner`. */
ALWAYS_INLINE int32_t stack_distance(uint32_t outer, uint32_t inner)
{
    return (int32_t)(outer - inner);
}

ALWAYS_INLINE uint32_t stack_of_event(uint64_t head)
{
    return event_stack_of(head) & ~1U;
}

static inline bool frame_is_function(const struct frame *frame)
{
    return !(frame->tag & FRAME_BARRIER);
}

static inline uint32_t frame_plain_tag(const struct frame *frame)
{
    return frame->tag & ~(uint32_t)(FRAME_UNSURE | FRAME_BINDING);
}

/* The keys of the table. A call's has the caller's tag above the callee's. The others put a tag
 * that no frame has in the caller's place. None is 0, since ids start at 1. */
enum key_kind {
    KEY_JUMP = 8, /* An EVENT_TAIL and its target. The value is an enum jump_verdict. */
    KEY_COUNT,    /* An EVENT_COUNT. */
    KEY_TIMING,   /* An arc. The value is its timing. */
    KEY_DEPTH,    /* A function record. The value is its depth. */
    KEY_HOOKED,   /* A hook's function. The value is its record, or NO_INDEX. */
    KEY_LEFT_OUT, /* The low half of one that has no record. */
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
ALWAYS_INLINE void position_call(struct position *at, struct track *track, struct slot *slot,
                                 uint32_t tag, uint32_t stack, target_addr site, bool timed)
{
    uint32_t token = slot->value, timing = slot->timing;
    position_count(at, slot);
    struct frame *frame = ++at->top;
    frame->tag = tag;
    frame->stack = stack;
    frame->token = token;
    frame->site = site;
    if (timed) {
        frame->timing = timing;
        frame->started = at->clock;
        frame->in_callees = 0;
        frame->partial = false;
        track->depths.items[track->timings.items[timing].depth]++;
        position_write_time(at);
    }
}

/* Pops the top frame, which is a function's. */
ALWAYS_INLINE void position_return(struct position *at, struct track *track, bool timed)
{
    const struct frame *frame = at->top--;
    at->returns++;
    if (timed) {
        struct timing *timing = &track->timings.items[frame->timing];
        uint64_t elapsed = at->clock - frame->started;
        at->top->in_callees += elapsed;
        timing->self += elapsed - frame->in_callees;
        timing->total += --track->depths.items[timing->depth] ? 0 : elapsed;
        if (__builtin_expect(!frame->partial, 1)) {
            timing->min = elapsed < timing->min ? elapsed : timing->min;
            timing->max = elapsed > timing->max ? elapsed : timing->max;
        }
        position_write_time(at);
    }
}

/* track.c */

/* Makes room for `events` more calls, and for every frame to return. */
void track_reserve(struct track *track, size_t events);

/* Writes pending returns until few enough are left to go with the next token. */
void track_settle_returns(struct track *track);

/* Writes the tokens to the recording if there are enough of them. */
void track_write_if_due(struct track *track);

/* Pops the top frame, whatever it is. */
void track_pop(struct track *track);

/* Pops the frames whose stack pointer is at `stack` or deeper. */
void track_pop_through(struct track *track, uint32_t stack);

/* Pushes a frame that is already in progress. `started` holds how long it has run. */
void track_resume(struct track *track, struct frame frame);

/* Pops the top frame without ending it, and returns it as track_resume takes it. */
struct frame track_suspend(struct track *track);

static inline bool track_is_empty(const struct track *track)
{
    return track->at.top == track->frames.items;
}

/* clock.c */

/* What the clock shows at `tick`, if no event comes before. */
uint64_t track_clock_at(const struct track *track, uint64_t tick);

/* The time that the thread lost to the profiler between this clock and an event at `tick`, in
 * ticks << COST_SHIFT. It is 0 unless `tick` is from `resumed_at` on, or ends a long gap. */
uint64_t track_delays_before(struct track *track, uint64_t clock, uint64_t offset, uint64_t tick);

/* arcs.c */

/* The slot that counts calls from the frame tagged `caller`, or from KEY_COUNT, to the function
 * that is tagged `tag`. NULL if there is no such function. */
struct slot *track_arc(struct track *track, uint32_t caller, uint32_t tag, target_addr site);

/* The same for the slot at `key` and `address`. The caller is the key's. */
struct slot *track_arc_at(struct track *track, uint64_t key, uint64_t address, uint32_t tag,
                          target_addr site);

/* The record of the function that is tagged `tag`, or NO_INDEX. */
uint32_t track_function_record(struct track *track, uint32_t tag);

/* The track's timing for the arc behind a token. */
uint32_t track_timing(struct track *track, uint32_t token);

static inline uint32_t arc_of_token(uint32_t token)
{
    return (token >> TOKEN_SHIFT) - TOKEN_FIRST_ARC;
}

enum jump_verdict track_judge_jump(struct track *track, uint32_t tag, target_addr target);

/* calls.c: the events that the replay loop does not handle by itself. */

void track_on_enter(struct track *track, uint64_t head, target_addr site);
void track_on_tail(struct track *track, uint64_t head, target_addr target);
void track_on_count(struct track *track, uint64_t head);

/* Pops the unsure frames that a call from `site` shows to have returned. */
void track_pop_unsure(struct track *track, target_addr site);

/* The top frame's tag, as the key of a call from `site` must have it. */
uint32_t track_caller_tag(const struct track *track, uint32_t stack, target_addr site);

/* fibers.c */

void track_on_land(struct track *track, target_addr stack);
void track_on_switch_out(struct track *track, target_addr stack);
void track_on_switch_in(struct track *track, uint32_t id, target_addr stack);
