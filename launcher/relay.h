/* Signals that are sent to the launcher but meant for the program that it stands in for. */
#pragma once

#include <signal.h>

#include "base/types.h"

struct relay {
    pid_t program;
    struct {
        uint64_t due_ns;  /* When to pass it on, or 0. */
        uint64_t seen_ns; /* When the program last got it directly. */
        pid_t sender, seen_sender;
    } signals[NSIG];
    uint64_t next_due_ns; /* Or 0. */
    bool asked_to_stop;
};

/* Adds the signals that the launcher must block and hand to relay_received. */
void relay_add_signals(sigset_t *set);

void relay_received(struct relay *relay, const siginfo_t *info, uint64_t now_ns);

/* The program is getting a signal. */
void relay_seen(struct relay *relay, const siginfo_t *info, uint64_t now_ns);

/* Passes on those that are due. Returns when to call it again. */
uint64_t relay_tick(struct relay *relay, uint64_t now_ns);

/* For a program that is no longer traced: passes signals on until it ends. Returns its status. */
int relay_until_exit(struct relay *relay, const sigset_t *signals);

/* The whole program has stopped. If a shell waits to hear of that, stops the launcher too. */
void relay_program_stopped(struct relay *relay, int signal);
