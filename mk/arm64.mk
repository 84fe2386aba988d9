# make arm64                               cross-build the programs and the unit tests into build/arm64
# make lint-arm64                          clang-tidy on the code that is only for arm64
# make check-arm64 [TESTS=...] [ONLY=...]  run the tests in an emulated arm64 guest
# make check-arm64-short                   a few of them, and that recordings open on the other machine
#
# tests/arm64/run COMMAND... runs any command in such a guest.

ARM64_BUILD ?= $(abspath $(BUILD))/arm64
ARM64_GUEST ?= $(abspath $(BUILD))/arm64-guest
ARM64_FOLDERS = ARM64_BUILD='$(ARM64_BUILD)' ARM64_GUEST='$(ARM64_GUEST)'

ARM64_MAKE = PKG_CONFIG_PATH= PKG_CONFIG_SYSROOT_DIR='$(ARM64_GUEST)/root' \
	PKG_CONFIG_LIBDIR='$(ARM64_GUEST)/root/usr/lib/aarch64-linux-gnu/pkgconfig:$(ARM64_GUEST)/root/usr/share/pkgconfig' \
	$(SUBMAKE) -s $(ARM64_FOLDERS) BUILD='$(ARM64_BUILD)' CC='$(ARM64_GUEST)/bin/gcc' AR=aarch64-linux-gnu-ar

SHORT_TESTS := tests/arch/aarch64 tests/launcher/hazards_code.bats tests/launcher/control/attach.bats
SHORT_CASES := exclusive load|enforced|random code|exceptions and rethrows|exact from the first event

# The sampler passes over ticks that come late, as most do in an emulator that goes by real time.
STEADY_TESTS := tests/launcher/features/sampling/accuracy.bats

# $(call in_guest,SETTINGS OF THE GUEST,SETTINGS OF THE TESTS,TESTS)
in_guest = $(if $3,$(ARM64_FOLDERS) ARM64_SECONDS=$${ARM64_SECONDS:-43200} $1 tests/arm64/run env $2 $(GUEST_SETTINGS) \
	BUILD='$(BUILD)' ONLY='$(value ONLY)' $(if $(JOBS),JOBS=$(JOBS)) tests/run $3 || status=1;)

.PHONY: arm64 lint-arm64 check-arm64 check-arm64-short arm64-guest cross-built test-in-guest

arm64-guest:
	@packages/install arm64
	@$(ARM64_FOLDERS) tests/arm64/setup

arm64: arm64-guest
	+@$(ARM64_MAKE) cross-built

lint-arm64: arm64-guest
	+@$(ARM64_MAKE) tidy TIDY='$(wildcard arch/aarch64/*.c tests/arch/aarch64/*.c tests/programs/aarch64/*.c)' \
		TIDY_TARGET='--target=aarch64-linux-gnu --sysroot=$(ARM64_GUEST)/root'

check-arm64: arm64-guest
	+@$(ARM64_MAKE) test-in-guest

check-arm64-short: all arm64
	@$(ARM64_FOLDERS) BUILD='$(abspath $(BUILD))' tests/run tests/arm64/travel.bats
	+@$(ARM64_MAKE) test-in-guest TESTS='$(SHORT_TESTS)' ONLY='$(SHORT_CASES)' \
		GUEST_SETTINGS='HAZARD_MODES=default HAZARD_BUILDS=O2 SEEDS=1'

# The targets below are for the make that has the cross compiler.
cross-built:
	+@$(SUBMAKE) all $(UNIT_TESTS)

test-in-guest:
	+@$(SUBMAKE) all $(SELECTED_UNIT_TESTS)
	@status=0; \
	$(call in_guest,ARM64_STEADY=1,,$(filter $(STEADY_TESTS),$(SELECTED_TESTS))) \
	$(call in_guest,,PATIENCE=5,$(filter-out $(STEADY_TESTS),$(SELECTED_TESTS))) \
	exit $$status
