# make          build into build/           make demo    profile a small real program
# make check    run every test              make bench   measure speed beside the peers
# make lint     formatting and analysis     make install, uninstall, dist, deb
#
# BUILD=build/asan builds with AddressSanitizer and UBSan. WERROR=1 makes warnings errors.

VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g

# The folder of arch/ that is built: the machine that the compiler makes code for.
MACHINE := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine)))

ifeq ($(notdir $(BUILD)),asan)
SANITIZE ?= address,undefined
endif

LIBRARIES := libelf libdw liblzma capstone libunwind-ptrace libzstd json-c \
	libprotobuf-c zlib
pkg_config = $(shell pkg-config $1 2>/dev/null)
LIBRARY_CPPFLAGS := $(patsubst -I%,-isystem %,$(call pkg_config,--cflags $(LIBRARIES)))
# A program gets only the libraries that it calls, so cyglaunch does not load ncurses.
LIBS := -Wl,--as-needed $(call pkg_config,--libs $(LIBRARIES) ncursesw) -liberty -lunistring -ldl -lm $(LDLIBS)

WARNINGS := -Wall -Wextra -Wmissing-prototypes -Wstrict-prototypes -Wshadow $(if $(WERROR),-Werror)
ALL_CPPFLAGS := -I. -I$(BUILD) -D_GNU_SOURCE -DVERSION='"$(VERSION)"' \
	-DMACHINE_HEADER='"arch/$(MACHINE)/machine.h"' $(LIBRARY_CPPFLAGS) $(CPPFLAGS)
ALL_CFLAGS := -std=gnu11 -pthread $(WARNINGS) $(CFLAGS) \
	$(if $(SANITIZE),-fsanitize=$(SANITIZE) -fno-sanitize-recover=all -fno-omit-frame-pointer)

LAYERS := $(wildcard base arch symbols report launcher)
OTHER_MACHINES := $(filter-out arch/$(MACHINE)/,$(dir $(wildcard arch/*/machine.h)))
FILES := $(filter-out $(OTHER_MACHINES:=%),$(sort $(shell find $(LAYERS) -type f)))
MAINS := $(wildcard launcher/cyglaunch.c report/cygreport.c report/cyg-resolve.c)
PROGRAMS := $(addprefix $(BUILD)/,$(notdir $(MAINS:.c=)))
ARCHIVE := $(BUILD)/libcyglaunch.a

# DIR/NAME.proto is included as "DIR/NAME.pb-c.h". DIR/NAME.js, and likewise .css and .html, is
# included as "DIR/NAME.js.inc": its bytes and a final zero, as the items of an initializer.
PROTOCOLS := $(patsubst %.proto,$(BUILD)/%.pb-c,$(filter %.proto,$(FILES)))
EMBEDDED := $(patsubst %,$(BUILD)/%.inc,$(filter %.html %.css %.js,$(FILES)))
GENERATED := $(PROTOCOLS:=.h) $(EMBEDDED)

SOURCES := $(filter-out $(MAINS),$(filter %.c %.S,$(FILES)))
OBJECTS := $(patsubst %,$(BUILD)/%.o,$(basename $(SOURCES))) $(PROTOCOLS:=.o)

COMPILE = $(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c $< -o $@
LINK = $(CC) $(ALL_CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(ARCHIVE) $(LIBS) -o $@

# What pkg-config said above is stale once packages are installed, so the rest runs in a new make.
SUBMAKE = $(MAKE) --no-print-directory $(if $(filter -j%,$(MAKEFLAGS)),,-j$(or $(JOBS),$(shell nproc)))

.PHONY: all clean always
.DELETE_ON_ERROR:
.SECONDARY: $(PROTOCOLS:=.c) $(PROTOCOLS:=.h)
.SUFFIXES:

all: $(ARCHIVE) $(PROGRAMS)

clean:
	rm -rf $(BUILD)

$(BUILD)/packages-found: packages/build.txt
	@CC='$(CC)' CPPFLAGS='$(LIBRARY_CPPFLAGS) $(CPPFLAGS)' packages/install --check build
	@mkdir -p $(@D) && touch $@

$(BUILD)/%.o: %.c | $(BUILD)/packages-found $(GENERATED)
	@mkdir -p $(@D)
	$(COMPILE)

$(BUILD)/%.o: %.S | $(BUILD)/packages-found
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/%.pb-c.c $(BUILD)/%.pb-c.h: %.proto | $(BUILD)/packages-found
	protoc-c --c_out=$(BUILD) $<

$(BUILD)/%.pb-c.o: $(BUILD)/%.pb-c.c
	$(COMPILE)

$(EMBEDDED): $(BUILD)/%.inc: %
	@mkdir -p $(@D)
	{ od -An -v -tx1 $< | sed "s/ \(..\)/'\\\\x\1',/g"; echo 0,; } >$@

# Changes with the list of objects, so that a removed source leaves the archive.
$(BUILD)/objects: always | $(BUILD)/packages-found
	@echo $(OBJECTS) | cmp -s - $@ || echo $(OBJECTS) >$@

$(ARCHIVE): $(OBJECTS) $(BUILD)/objects
	@rm -f $@
	$(AR) rcsT $@ $(OBJECTS)

$(BUILD)/cyglaunch: $(BUILD)/launcher/cyglaunch.o
$(BUILD)/cygreport: $(BUILD)/report/cygreport.o
$(BUILD)/cyg-resolve: $(BUILD)/report/cyg-resolve.o
$(PROGRAMS): $(ARCHIVE)
	$(LINK)

include $(wildcard mk/*.mk)
-include $(OBJECTS:.o=.d) $(MAINS:%.c=$(BUILD)/%.d)
