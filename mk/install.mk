# make install, make uninstall   honour PREFIX and DESTDIR
# make dist                      the committed sources, as build/cyglaunch-VERSION.tar.gz
# make deb                       a Debian package of those sources, in build/

PREFIX ?= /usr/local
# Debian's zsh looks in vendor-completions under /usr, and in site-functions elsewhere.
ZSH_COMPLETIONS ?= share/zsh/site-functions

# Each item is SOURCE:PLACE, with PLACE relative to the prefix.
INSTALLED := $(foreach file,$(PROGRAMS),$(file):bin/$(notdir $(file)) \
		completions/cyglaunch.bash:share/bash-completion/completions/$(notdir $(file))) \
	$(foreach file,$(wildcard include/*.h),$(file):$(file)) \
	$(foreach file,$(wildcard man/*.[1-7]),$(file):share/man/man$(subst .,,$(suffix $(file)))/$(notdir $(file))) \
	completions/_cyglaunch:$(ZSH_COMPLETIONS)/_cyglaunch

RELEASE := cyglaunch-$(VERSION)

.PHONY: install uninstall dist deb

install: all
	@set -e; for item in $(INSTALLED); do \
		case $$item in *:bin/*) mode=755;; *) mode=644;; esac; \
		install -Dv -m $$mode "$${item%%:*}" "$(DESTDIR)$(PREFIX)/$${item#*:}"; \
	done

uninstall:
	@set -e; for item in $(INSTALLED); do rm -fv "$(DESTDIR)$(PREFIX)/$${item#*:}"; done

dist:
	@mkdir -p $(BUILD)
	git archive --prefix=$(RELEASE)/ -o $(BUILD)/$(RELEASE).tar.gz HEAD

deb: dist
	@packages/install build deb
	rm -rf $(BUILD)/deb && mkdir $(BUILD)/deb
	tar -xf $(BUILD)/$(RELEASE).tar.gz -C $(BUILD)/deb
	cd $(BUILD)/deb/$(RELEASE) && env -u MAKEFLAGS -u BUILD dpkg-buildpackage --build=binary --no-sign
	mv $(BUILD)/deb/cyglaunch_*.deb $(BUILD)/
