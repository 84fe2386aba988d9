# make prototypes [SEED=1] [COUNT=2000]    functions with random prototypes, recorded with -a

.PHONY: prototypes

prototypes: all
	@mkdir -p $(BUILD)/prototypes
	cd $(BUILD)/prototypes && ulimit -c 0 && ulimit -f 1000000 && PATH=$(abspath $(BUILD)):$$PATH \
		$(CURDIR)/tests/values/compare.py $(or $(SEED),1) $(or $(COUNT),2000)
