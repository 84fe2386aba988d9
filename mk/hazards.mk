.PHONY: repeat-hazards

# Looks for failures that depend on timing. It takes too long for CI.
repeat-hazards: all
	BUILD=$(abspath $(BUILD)) ONLY='$(ONLY)' tests/repeat-hazards
