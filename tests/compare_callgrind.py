"""Usage: compare_callgrind.py PROGRAM CALLGRIND_FILE PROFILE_JSON

Fails unless each probed function of PROGRAM has the count that callgrind found: how often its first
instruction ran, less the jumps there from inside the function itself, which are loops. callgrind's
own calls are guesses on arm64, where a call does not move the stack pointer. It needs
--dump-instr=yes --collect-jumps=yes --skip-plt=no --compress-pos=no --compress-strings=no.
"""

import collections
import json
import os
import re
import subprocess
import sys

# Each runs once, unseen by callgrind, which ties only .text to an object.
UNSEEN = ("_init", "_fini")

JUMP = r" *([0-9a-f]+):\t(?:j\w+|b|b\.\w+|[ct]bn?z)\s.*?(\w+) <([^>]*)>.*"


def find_loops(program):
    """The jumps to the start of the function that they are in: from their address to that start."""
    listing = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", program], text=True)
    loops, function, start = {}, None, None
    for line in listing.splitlines():
        if heading := re.fullmatch(r"([0-9a-f]+) <(.*?)(\.cold)?>:", line):
            function, start = heading[2], None if heading[3] else int(heading[1], 16)
        elif (jump := re.fullmatch(JUMP, line)) and jump[3] == function and start in (None, int(jump[2], 16)):
            loops[int(jump[1], 16)] = int(jump[2], 16)
    return loops


def read_counts(path, program):
    """By address in the program: how often an instruction ran, and how often it jumped or called."""
    ran, jumped = collections.Counter(), collections.Counter()
    with open(path) as lines:
        is_program = False
        for line in lines:
            key, _, value = line.strip().partition("=")
            if key == "ob":
                is_program = value == program
            elif key in ("calls", "jump", "jcnd"):
                site = int(next(lines).split()[0], 16)
                jumped[site] += is_program * int(re.match(r"\d+", value)[0])
            elif is_program and key.startswith("0x"):
                address, _, count = key.split()
                ran[int(address, 16)] += int(count)
    return ran, jumped


def main(program, callgrind_file, profile_file):
    program = os.path.realpath(program)
    theirs, jumped = read_counts(callgrind_file, program)
    looped = 0
    for site, start in find_loops(program).items():
        theirs[start] -= jumped[site]
        looped += jumped[site]

    table = subprocess.check_output(["readelf", "--syms", "--wide", program], text=True)
    symbols = re.findall(r": (\w+) +\w+ FUNC .* \d+ (\S+)", table)
    names = {int(address, 16): name for address, name in symbols
             if name != "_start" and not name.endswith(".cold")}
    with open(profile_file) as file:
        ours = {int(function["address"], 16): function["calls"] or 0
                for function in json.load(file)["functions"]
                if function["module"] == program and function["address"]}

    theirs.update(address for address, name in names.items() if name in UNSEEN)
    different = [address for address in names if ours.get(address, 0) != theirs[address]]
    for address in different:
        print(f"{names[address]}: {ours.get(address, 0)} calls, but callgrind has {theirs[address]}")
    called = [address for address in names if theirs[address]]
    print(f"{len(called)} functions, {sum(theirs[address] for address in called)} calls,"
          f" {looped} turns of loops, {len(different)} differences")
    return bool(different) or not called


sys.exit(main(*sys.argv[1:]))
