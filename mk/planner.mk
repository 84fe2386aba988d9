# Long runs of the planner's random tests. They take too long for CI.
# make csmith [SEED=1] [COUNT=2000]        random C programs, under cyglaunch
# make random-code [SEED=1] [COUNT=50]     sets of a thousand random modules of machine code
# make lengths BINARIES='/usr/bin/node'    instruction lengths against objdump's

.PHONY: csmith random-code lengths

csmith: all
	BUILD=$(abspath $(BUILD)) tests/csmith/compare $(or $(SEED),1) $(or $(COUNT),2000)

random-code: $(BUILD)/tests/arch/$(MACHINE)/planner_test
	for set in $$(seq $(or $(COUNT),50)); do \
		PLANNER_SEED=$$(($(or $(SEED),1) + set - 1)) $< || exit; \
	done

lengths: $(BUILD)/tests/arch/x86_64/decode_test
	$< $(BINARIES)
