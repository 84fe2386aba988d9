VERSION := 0.1.0
BUILD ?= build
CFLAGS ?= -O2 -g
PACKAGES := libelf libdw capstone libunwind-ptrace libunwind-generic libzstd json-c libprotobuf-c zlib
ALL_CPPFLAGS := -I. -I$(BUILD) -D_GNU_SOURCE -DVERSION='"$(VERSION)"' $(shell pkg-config --cflags $(PACKAGES)) $(CPPFLAGS)
ALL_CFLAGS := -std=gnu11 -pthread -Wall -Wextra -Wmissing-prototypes -Wstrict-prototypes -Wshadow $(CFLAGS)
LIBS := -Wl,--as-needed $(shell pkg-config --libs $(PACKAGES)) -liberty -lm

MAINS := $(wildcard launcher/cyglaunch.c report/cygreport.c report/cyg-resolve.c)
SOURCES := $(filter-out $(MAINS),$(shell find base arch symbols report launcher -name '*.[cS]'))
OBJECTS := $(patsubst %,$(BUILD)/%.o,$(basename $(SOURCES)))
PROGRAMS := $(addprefix $(BUILD)/,$(notdir $(MAINS:.c=)))

all: $(BUILD)/libcyglaunch.a $(PROGRAMS)

$(BUILD)/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) $(ALL_CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/%.o: %.S
	@mkdir -p $(@D)
	$(CC) $(ALL_CPPFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/libcyglaunch.a: $(OBJECTS)
	rm -f $@ && $(AR) rcsT $@ $^

$(BUILD)/cyglaunch: $(BUILD)/launcher/cyglaunch.o
$(BUILD)/cygreport: $(BUILD)/report/cygreport.o
$(BUILD)/cyg-resolve: $(BUILD)/report/cyg-resolve.o
$(PROGRAMS): $(BUILD)/libcyglaunch.a
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) $(filter %.o,$^) $(BUILD)/libcyglaunch.a $(LIBS) -o $@

-include $(shell find $(BUILD) -name '*.d' 2>/dev/null)
