# make bench                                       every row
# make bench ROWS='calls' WORKLOADS='lua' RUNS=3   some; an unknown row lists them all
# make soak                                        ten minutes each of --slow and --keep-last
# make demo                                        profile the Lua interpreter

.PHONY: bench soak demo

bench:
	@packages/install build bench
	+@$(SUBMAKE) -s all
	@BUILD='$(BUILD)' python3 -B tests/bench/run.py --runs $(or $(RUNS),5) \
		$(addprefix --workload ,$(WORKLOADS)) $(ROWS)

soak:
	+@SOAK_SECONDS=600 $(SUBMAKE) bench ROWS=soak

demo:
	@packages/install build demo
	+@$(SUBMAKE) -s all $(BENCH)/lua
	@rm -rf $(BUILD)/demo
	$(BUILD)/cyglaunch -o $(BUILD)/demo $(BENCH)/lua $(BENCH_SOURCES)/workload.lua 100
	$(BUILD)/cygreport --no-pager --format graph --focus luaH_resize $(BUILD)/demo/cygdata.*

# The workloads. The rows ask for those that they need.
BENCH := $(BUILD)/bench
BENCH_SOURCES := tests/bench/programs
BENCH_COMPILE = mkdir -p $(@D) && gcc -O2 -g -pthread $< -o $@

$(BENCH)/%: $(BENCH_SOURCES)/%.c $(wildcard $(BENCH_SOURCES)/*.h)
	$(BENCH_COMPILE)

$(BENCH)/lua: $(BENCH_SOURCES)/lua.c
	$(BENCH_COMPILE) $(call pkg_config,--cflags lua5.4) -l:liblua5.4.a -lm

$(BENCH)/sqlite: $(BENCH_SOURCES)/sqlite.c
	$(BENCH_COMPILE) -l:libsqlite3.a -lm

$(BENCH)/xml: $(BENCH_SOURCES)/xml.c
	$(BENCH_COMPILE) -l:libexpat.a

$(BENCH)/prepared_rings: $(BENCH_SOURCES)/prepared_rings.c $(BENCH_SOURCES)/expression.h arch/ring.h
	$(BENCH_COMPILE) -I.

$(BENCH)/split: tests/programs/sampling/split.c tests/programs/sampling/burn.h
	$(BENCH_COMPILE) -D_GNU_SOURCE

$(BENCH)/tracer: tests/programs/calls/stop_count.c
	$(BENCH_COMPILE) -D_GNU_SOURCE -Itests/programs -DTRACER

$(BENCH)/sanitized: tests/programs/calls/stop_count.c
	$(BENCH_COMPILE) -D_GNU_SOURCE -Itests/programs -fsanitize=address

$(BENCH)/calculator-%: $(BENCH_SOURCES)/calculator.c $(BENCH_SOURCES)/expression.h
	$(BENCH_COMPILE) -$*

# in_threads/NAME-O2 and NAME-pg run the workload's main in several threads.
IN_THREADS = $(BENCH_SOURCES)/in_threads.c -Wl,--wrap=main

$(BENCH)/in_threads/lua-O2: $(BENCH_SOURCES)/lua.c $(BENCH_SOURCES)/in_threads.c
	$(BENCH_COMPILE) $(IN_THREADS) $(call pkg_config,--cflags lua5.4) -l:liblua5.4.a -lm

$(BENCH)/in_threads/sqlite-O2: $(BENCH_SOURCES)/sqlite.c $(BENCH_SOURCES)/in_threads.c
	$(BENCH_COMPILE) $(IN_THREADS) -l:libsqlite3.a -lm

$(BENCH)/in_threads/xml-O2: $(BENCH_SOURCES)/xml.c $(BENCH_SOURCES)/in_threads.c
	$(BENCH_COMPILE) $(IN_THREADS) -l:libexpat.a

$(BENCH)/in_threads/regex-O2: $(BENCH_SOURCES)/regex.cc $(BENCH_SOURCES)/in_threads.c
	$(BENCH_COMPILE) $(IN_THREADS) -l:libre2.a -l:libstdc++.a -lm

$(BENCH)/in_threads/shapes-%: $(BENCH_SOURCES)/shapes.cc $(BENCH_SOURCES)/in_threads.c
	$(BENCH_COMPILE) $(IN_THREADS) -$* -l:libstdc++.a -lm

$(BENCH)/instrumented/%: $(BENCH_SOURCES)/%.c $(wildcard $(BENCH_SOURCES)/*.h)
	$(BENCH_COMPILE) -finstrument-functions

$(BENCH)/many_functions-%: $(BENCH_SOURCES)/many_functions.S
	$(BENCH_COMPILE) -DCOUNT=$*

$(BENCH)/regex: BENCH_LIBRARIES := -l:libre2.a -pthread

$(BENCH)/%: $(BENCH_SOURCES)/%.cc
	mkdir -p $(@D) && g++ -O2 -g -static-libstdc++ $< -o $@ $(BENCH_LIBRARIES)

$(BENCH)/%: $(BENCH_SOURCES)/%.rs
	mkdir -p $(@D) && rustc --edition 2021 -O $< -o $@

# A real program at another optimization level, to see how much of it can be probed.
$(BENCH)/cygreport-%: always
	+$(SUBMAKE) BUILD=$(BENCH)/$* CFLAGS=-$* $(BENCH)/$*/cygreport
	cp $(BENCH)/$*/cygreport $@

$(BENCH)/compiler.o: $(BENCH_SOURCES)/compiler.c
	$(BENCH_COMPILE) -c $(shell llvm-config --cflags)

$(BENCH)/text_pages.so: tests/programs/exports/text_pages.c
	$(BENCH_COMPILE) -D_GNU_SOURCE -shared -fPIC
