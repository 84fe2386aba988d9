/* The probes of one address space: which modules have them, and the memory that they use. Every
 * traced space has one of these, whether or not it has probes at present. */
#pragma once

#include "arch/stub.h"
#include "launcher/counting/counter_space.h"
#include "launcher/modules/code_map.h"
#include "launcher/probes/loader.h"
#include "launcher/probes/pending_change.h"
#include "launcher/probes/prober.h"

enum probes_state {
    PROBES_PLACED,        /* Its stubs have room. */
    PROBES_STUBS_WRITTEN, /* They do nothing yet. */
    PROBES_PATCHED,       /* Its code jumps to them. */
};

/* A module that was offered its probes in this space. */
struct probed_module {
    struct module *module;
    struct placed_plan placed; /* No plan if it has none here. */
    enum probes_state state;
    uint32_t recorded_for; /* The last process record that has it as probed, plus one. */
};

struct probed_space {
    struct prober *prober;

    /* These three are opened and closed with it. */
    struct space *target;
    struct code_map *code;
    struct replay_space *replay;

    struct probed_thread *threads;       /* Those that have not ended, oldest first. */
    ARRAY(struct probed_module) modules; /* By bias. */
    bool wants_probes;                   /* The options ask for some in its program. */
    bool active; /* Its code is patched, and its threads have rings. Use probed_space_set_active. */
    bool has_stale_probes; /* Of a launcher that was killed. */
    bool knows_displaced;  /* The program may hold a context that is at a displaced instruction. */
    struct pending_change change;

    /* Owned by added_memory.c. */
    struct arena *arena;            /* NULL until memory for probes is mapped. */
    struct journal *journal;        /* Likewise. */
    size_t arena_mapped;            /* So many bytes at its start are mapped here. */
    struct counter_space *counters; /* Only under --counts, and while it has an arena. */
    ARRAY(struct address_range) stub_areas;
    bool locks_new_memory; /* The program has asked for that, with mlockall. */

    struct loader_view loader;

    /* Owned by copies.c. */
    ARRAY(struct address_range) old_memory; /* The mappings that it had before its first patch. */
    ARRAY(target_addr) copy_shifts; /* How far from their originals repaired copies of code are. */
    unsigned vain_searches;         /* For such a copy. */

    /* For lost_probes.c. */
    uint64_t forked_ns; /* 0 if it is no copy of another. */
    bool has_ended;     /* Its threads are exiting. */
};

/* `tid` is any live thread in it. It has no probes yet. */
struct probed_space *probed_space_open(struct prober *prober, tid_t tid);

/* The space of a fork child. It has its parent's probes and pending change, and shares the arena.
 */
struct probed_space *probed_space_copy(const struct probed_space *parent, tid_t tid);

/* Adds a use, and gives one up. The last one frees it. */
struct probed_space *probed_space_share(struct probed_space *space);
void probed_space_release(struct probed_space *space);

void probed_space_set_active(struct probed_space *space, bool active);

/* Drops the modules that are no longer mapped. Returns whether there were any. */
bool probed_space_forget_unmapped(struct probed_space *space);

/* NULL if the mapping's module has not been offered its probes at this place. */
const struct probed_module *probed_space_module_of(const struct probed_space *space,
                                                   const struct mapping *mapping);

/* The plan whose stub or island is at `pc`, or NULL. */
const struct placed_plan *probed_space_stub_at(const struct probed_space *space, target_addr pc);

/* The plan of the module that is mapped at `address`, or NULL. */
const struct placed_plan *probed_space_plan_at(const struct probed_space *space,
                                               target_addr address);

/* The stub address of the instruction at `address`, if only a stub can run it now, or 0. */
target_addr probed_space_displaced_to(const struct probed_space *space, target_addr address);

/* The stub address for a thread that has trapped with this `pc`, or 0 if that was no probe. */
target_addr probed_space_breakpoint_to(const struct probed_space *space, target_addr pc);

/* Points its ring directory, which must be mapped and empty, at the miss flag in its arena. */
void probed_space_set_miss_flag(const struct probed_space *space);
