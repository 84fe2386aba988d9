# make lint                      every check below, on the product and its tests
# make tidy TIDY='FILE...'       clang-tidy on some files
# make format                    rewrite the sources in the project's layout

C_FILES = $(sort $(shell find $(wildcard $(LAYERS) include tests) -name node_modules -prune -o \
	\( -name '*.[ch]' -o -name '*.cc' -o -name '*.cpp' \) -print))
SCRIPTS = $(shell grep -rIlE --exclude-dir=node_modules '^#!.*[/ ](sh|bash)$$|^# shellcheck shell' \
	$(wildcard .ci packages tests completions debian))
TIDY ?= $(filter-out %.h $(OTHER_MACHINES:=%) $(OTHER_MACHINES:%=tests/%%) \
	$(OTHER_MACHINES:arch/%=tests/programs/%%),$(C_FILES))

.PHONY: lint format lint-format lint-shell lint-python lint-layers tidy

lint:
	@packages/install build lint
	+@$(SUBMAKE) -k lint-format lint-shell lint-python lint-layers tidy

format:
	@clang-format -i $(C_FILES)

lint-format:
	@clang-format --dry-run --Werror $(C_FILES)

# In tests, bats and the helpers set variables, each case is a subshell, and jq and sh get their own $.
lint-shell:
	@shellcheck $(filter-out tests/%.bash,$(SCRIPTS))
	@shellcheck --shell=bats --exclude=SC2016,SC2030,SC2031,SC2034,SC2153,SC2154 \
		$(filter %.bats,$(call all_tests_in,tests)) tests/*.bash

lint-python:
	@pyflakes3 tests

lint-layers:
	@.ci/check-layers

tidy: $(TIDY:%=$(BUILD)/tidy/%.ok)

TIDY_FLAGS = $(if $(filter %.c,$<),-std=gnu11,-std=gnu++17) $(ALL_CPPFLAGS) -Iinclude \
	-Itests/programs $(TIDY_TARGET) \
	$(call pkg_config,--cflags lua5.4 ompi-c) -isystem $(shell llvm-config --includedir)
# The analyzer's default budget for a function would take CI several minutes.
ANALYZER_FLAGS = -Xclang -analyzer-config -Xclang max-nodes=20000 \
	$(if $(filter-out base/% tests/programs/% tests/bench/%,$<),-include mk/analyzer_model.h)

$(BUILD)/tidy/%.ok: % .clang-tidy | $(GENERATED)
	@mkdir -p $(@D)
	@clang-tidy --quiet $< -- $(TIDY_FLAGS) $(ANALYZER_FLAGS) -fno-caret-diagnostics
	@clang $(TIDY_FLAGS) -MM -MP -MT $@ -MF $(@:.ok=.d) $<
	@touch $@

-include $(shell find $(BUILD)/tidy -name '*.d' 2>/dev/null)
