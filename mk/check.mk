# make check                     install what is missing, then run every test
# make check-sanitized           the unit, launch and report tests under ASan and UBSan
# make test TESTS='FILE...'      run some: tests/NAME.bats or tests/unit/NAME_test.c
# make test TESTS=... ONLY=REGEX run the bats cases whose name matches

UNIT_SOURCES := $(sort $(wildcard tests/unit/*_test.c))
# Any other source in tests/unit/ is linked into each unit test.
UNIT_SUPPORT := $(patsubst %.c,$(BUILD)/%.o,$(filter-out %_test.c,$(wildcard tests/unit/*.c)))
UNIT_TESTS := $(UNIT_SOURCES:%.c=$(BUILD)/%)
TESTS ?= $(UNIT_SOURCES) $(sort $(wildcard tests/*.bats))
SELECTED_UNIT_TESTS := $(patsubst %.c,$(BUILD)/%,$(filter %.c,$(TESTS)))

SANITIZED_TESTS := $(UNIT_SOURCES) tests/launch.bats $(sort $(wildcard tests/report*.bats tests/export*.bats))

.PHONY: check check-sanitized test unit-tests

check:
	@packages/install build test
	+@$(SUBMAKE) -s all $(SELECTED_UNIT_TESTS)
	@$(MAKE) --no-print-directory test

check-sanitized:
	+@$(SUBMAKE) -s BUILD=$(BUILD)/asan CFLAGS='-O1 -g' test TESTS='$(SANITIZED_TESTS)'

test: all $(SELECTED_UNIT_TESTS)
	@BUILD='$(abspath $(BUILD))' ONLY='$(value ONLY)' tests/run $(TESTS)

unit-tests: $(UNIT_TESTS)

$(UNIT_TESTS): %: %.o $(UNIT_SUPPORT) $(ARCHIVE)
	$(LINK) $(call pkg_config,--libs check)

-include $(UNIT_TESTS:=.d) $(UNIT_SUPPORT:.o=.d)
