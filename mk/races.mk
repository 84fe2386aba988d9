# make check-races     the tests of parallel reading, with the launcher under ThreadSanitizer

.PHONY: check-races

# gcc warns that the sanitizer does not model fences. The launcher's are for the target alone.
check-races:
	+@TSAN_OPTIONS='halt_on_error=1' $(SUBMAKE) -s BUILD=$(BUILD)/tsan SANITIZE=thread WERROR= \
		CFLAGS='-O1 -g1' test TESTS=tests/launcher/drain
