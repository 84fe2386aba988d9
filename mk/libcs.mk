# make check-libcs   the core tests, with their programs on glibc 2.17, glibc 2.28 and musl
# LIBCS picks some of those, and ONLY=REGEX some of the tests.

LIBCS ?= glibc-2.17 glibc-2.28 musl
TOOLCHAINS ?= $(abspath $(BUILD))/toolchains

.PHONY: check-libcs

check-libcs: all | $(addprefix $(TOOLCHAINS)/,$(filter glibc-%,$(LIBCS)))
	@status=0; for libc in $(LIBCS); do echo "# $$libc"; \
		BUILD='$(abspath $(BUILD))' ONLY='$(value ONLY)' tests/on-libc $$libc $(TOOLCHAINS)/$$libc \
		|| status=1; done; exit $$status

# The system's libgcc and libstdc++ need a newer glibc, so the compiler comes too.
$(TOOLCHAINS)/glibc-%:
	micromamba create -q -y -p $@ -c conda-forge sysroot_linux-64=$* gxx_impl_linux-64=12
