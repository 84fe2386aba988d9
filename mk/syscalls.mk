# The system calls that the kernel's headers know, as SYSCALL(name) lines.
$(BUILD)/launcher/features/sampling/syscall_names.o $(BUILD)/tidy/launcher/features/sampling/syscall_names.c.ok: $(BUILD)/launcher/syscalls.inc

$(BUILD)/launcher/syscalls.inc: | $(BUILD)/packages-found
	@mkdir -p $(@D)
	$(CC) -dM -E -include sys/syscall.h -x c /dev/null | \
		sed -n 's/^.define __NR_\([a-z0-9_]*\) [0-9]*$$/SYSCALL(\1)/p' | sort > $@
