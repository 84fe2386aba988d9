"""Usage: compare_callgrind.py PROGRAM CALLGRIND_FILE PROFILE_JSON

Fails unless each probed function of PROGRAM has the count that callgrind found. callgrind takes
any jump to a function's first byte for a call, so those from inside the function itself, which are
loops, are taken out. It needs --dump-instr=yes --compress-pos=no --compress-strings=no.
"""

import collections
import json
import os
import re
import subprocess
import sys

# Each runs once, unseen by callgrind: it ties only .text to an object, which leaves out the first
# two, and the third is reached by a jump between symbols without a size, which it takes for one.
UNSEEN = ("_init", "_fini", "register_tm_clones")


def find_loops(program):
    """The addresses of the jumps to the start of the function that they are in."""
    listing = subprocess.check_output(["objdump", "-d", "--no-show-raw-insn", program], text=True)
    loops, function = set(), None
    for line in listing.splitlines():
        if heading := re.fullmatch(r"[0-9a-f]+ <(.*?)(\.cold)?>:", line):
            function = heading[1]
        elif (jump := re.fullmatch(r" *([0-9a-f]+):\tj\w+ +\w+ <(.*)>", line)) and jump[2] == function:
            loops.add(int(jump[1], 16))
    return loops


def read_calls(path, program):
    """Yields (address of the call or None outside the program, callee's address, count)."""
    with open(path) as lines:
        caller_object = callee_object = None
        for line in lines:
            key, _, value = line.strip().partition("=")
            if key == "ob":
                caller_object = value
            elif key == "cob":
                callee_object = value
            elif key == "calls":
                count, callee = value.split()[:2]
                site = int(next(lines).split()[0], 16)
                if (callee_object or caller_object) == program:
                    yield site if caller_object == program else None, int(callee, 16), int(count)
                callee_object = None


def main(program, callgrind_file, profile_file):
    program = os.path.realpath(program)
    loops, theirs, looped = find_loops(program), collections.Counter(), 0
    for site, callee, count in read_calls(callgrind_file, program):
        if site in loops:
            looped += count
        else:
            theirs[callee] += count

    symbols = re.findall(r"(\w+) [tT] (\S+)", subprocess.check_output(["nm", program], text=True))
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
