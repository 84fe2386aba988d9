# make fuzz                      fuzz each parser for ten minutes, under ASan and UBSan
# make fuzz FUZZERS=NAME FUZZ_FLAGS=-max_total_time=60
# make check-fuzz                a short run of each, from a fixed seed
#
# What a fuzzer finds is left in build/fuzz/, and its corpus grows there from run to run.

FUZZERS ?= $(basename $(notdir $(wildcard tests/fuzz/*.c)))
FUZZ_FLAGS ?= -max_total_time=600
FUZZ_PROGRAMS := $(FUZZERS:%=$(BUILD)/tests/fuzz/%)

.PHONY: fuzz check-fuzz fuzzers

fuzz:
	@packages/install build test
	+@$(SUBMAKE) -s BUILD=$(BUILD)/fuzz CC=clang CFLAGS='-O1 -g' \
		SANITIZE=fuzzer-no-link,address,undefined fuzzers
	@tests/fuzz/run $(BUILD)/fuzz '$(FUZZ_FLAGS)' $(FUZZERS)

check-fuzz:
	@$(MAKE) --no-print-directory fuzz FUZZ_FLAGS='-seed=1 -runs=3000'

fuzzers: $(FUZZ_PROGRAMS)

$(FUZZ_PROGRAMS): %: %.o $(ARCHIVE)
	$(LINK) -fsanitize=fuzzer

-include $(FUZZ_PROGRAMS:=.d)
