# make check-conda   the tests, built on conda-forge's current capstone, libunwind and elfutils

CONDA := $(abspath $(BUILD))/conda-libraries

.PHONY: check-conda

check-conda: | $(CONDA)
	PKG_CONFIG_PATH=$(CONDA)/lib/pkgconfig $(MAKE) BUILD=$(BUILD)/conda WERROR=1 \
		LDFLAGS=-Wl,-rpath,$(CONDA)/lib check

$(CONDA):
	micromamba create -q -y -p $@ -c conda-forge libcapstone libunwind elfutils xz zlib zstd
	@# Its libdebuginfod is a stub that fetches nothing, and would hide the one on the system.
	rm -f $@/lib/libdebuginfod*
