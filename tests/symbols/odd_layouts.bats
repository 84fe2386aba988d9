# Programs whose functions or segments overlap.
load ../helpers

@test "a global function within the size of another has its own count" {
    compile program names/nested.c
    profile_unchanged -- ./program
    assert_calls outer 1
    assert_calls inner 2
}

@test "samples are named in a program whose segments overlap" {
    compile program names/unsized.c -no-pie -rdynamic -s
    # Turns the first PT_NOTE into a PT_LOAD of the one byte before spin.
    python3 - "$(nm -D program | awk '$3 == "spin" { print $1 }')" <<'END'
import struct, sys
address = int(sys.argv[1], 16) - 1
image = bytearray(open("program", "rb").read())
headers = [64 + 56 * i for i in range(struct.unpack_from("H", image, 56)[0])]
note = next(at for at in headers if image[at] == 4)
struct.pack_into("IIQQQQQQ", image, note, 1, 5, address - 0x400000, address, address, 1, 1, 4096)
open("program", "wb").write(image)
END
    profile -S ./program
    assert_status 0
    assert_json '[named("spin")][0].self_ns > 0'
}
