# make check                     install what is missing, then run every test
# make check-sanitized           the tests in SANITIZED_TESTS, under ASan and UBSan
# make test TESTS='PATH...'      run some: files, or whole folders such as tests/report
# make test TESTS=... ONLY=REGEX run the bats cases whose name matches

# The tests among some paths. A folder stands for all the tests under it.
all_tests_in = $(foreach path,$1,$(if $(wildcard $(path)/.),$(sort $(shell find $(path) \
	-name node_modules -prune -o \( -name '*_test.c' -o -name '*.bats' \) -print)),$(path)))
tests_in = $(filter-out $(OTHER_MACHINES:%=tests/%%) tests/arm64/%,$(call all_tests_in,$1))

UNIT_SOURCES := $(filter %.c,$(call tests_in,tests))
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out %_test.c,$(wildcard tests/unit_support/*.c tests/arch/$(MACHINE)/*.c)))
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
TESTS ?= tests
SELECTED_TESTS := $(sort $(call tests_in,$(TESTS)))
SELECTED_UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(filter %.c,$(SELECTED_TESTS)))

SANITIZED_TESTS := $(UNIT_SOURCES) $(wildcard tests/launcher/control/attach*.bats) \
	$(addprefix tests/launcher/,cyglaunch.bats restart/detach.bats features/heap features/sampling) \
	$(addprefix tests/report/,cygreport.bats formats/exports.bats output/destination.bats profile recording tui)

.PHONY: check check-sanitized test unit-tests

check:
	@packages/install build test
	+@$(SUBMAKE) -s all $(SELECTED_UNIT_TESTS)
	@$(MAKE) --no-print-directory test

check-sanitized:
	+@$(SUBMAKE) -s BUILD=$(BUILD)/asan CFLAGS='-O1 -g' test TESTS='$(SANITIZED_TESTS)'

test: all $(SELECTED_UNIT_TESTS)
	@BUILD='$(abspath $(BUILD))' ONLY='$(value ONLY)' tests/run $(SELECTED_TESTS)

unit-tests: $(UNIT_TESTS)

$(UNIT_TESTS): %: %.o $(UNIT_SUPPORT) $(ARCHIVE)
	$(LINK) $(call pkg_config,--libs check)

-include $(UNIT_TESTS:=.d) $(UNIT_SUPPORT:.o=.d)
