# `make run`, `make test` and `make install` install what they need, on Debian and its relatives.
# Debian's own Python is built with optimisations that many others lack.
PYTHON ?= $(shell /usr/bin/python3 -c 'import sys, tomllib; print(sys.executable)' 2>/dev/null || echo python3)
SUDO := $(if $(filter 0,$(shell id -u)),,sudo)
BUILD_PACKAGES := gcc libc6-dev libmilter-dev python3-dev
# Their names change with each release, so apt is asked.
SENDMAIL_LIBRARIES = $(shell apt-cache depends sendmail-bin 2>/dev/null | awk '/ Depends: lib/ {print $$2}')
TEST_PACKAGES := git postfix dovecot-imapd dovecot-lmtpd dovecot-sieve cyrus-common openssl m4 \
	postgresql prometheus systemd chromium chromium-driver strace

# --no-remove: never take out the machine's own mail server to make room for the tests' one.
define install_packages
	@missing=$$(for package in $(1); do \
	    dpkg-query -W -f '$${Status}' $$package 2>/dev/null | grep -q 'ok installed' || echo $$package; \
	done); \
	if [ -n "$$missing" ]; then \
	    case "$$missing" in *postfix*) \
	        echo 'postfix postfix/main_mailer_type select No configuration' | $(SUDO) debconf-set-selections;; \
	    esac; \
	    $(SUDO) apt-get update -qq && \
	    $(SUDO) env DEBIAN_FRONTEND=noninteractive apt-get install -qq --no-remove --no-install-recommends $$missing; \
	fi
endef

.PHONY: run test lint install install-packages install-program install-files sendmail-libraries

run: .venv/installed
	exec .venv/bin/genremilter serve $(ARGS)

# Postfix starts only as root.
test: .venv/installed-dev
	$(call install_packages,$(TEST_PACKAGES))
	@$(MAKE) --no-print-directory --silent .venv/cyrus .venv/sendmail
	$(SUDO) .venv/bin/python -B -m pytest -p no:cacheprovider -n 3 --dist loadfile $(ARGS)

lint: .venv/installed-dev
	.venv/bin/ruff check .
	.venv/bin/ruff format --check .
	.venv/bin/mypy

# As root, and again to upgrade. docs/install.md explains it. DESTDIR stages the files only.
HOME_FOLDER := /opt/genremilter
STAGED := $(abspath $(DESTDIR)/$(HOME_FOLDER))

install:
	@[ -n "$(DESTDIR)" ] || [ -z "$(SUDO)" ] || { echo 'make install needs root' >&2; exit 1; }
	@[ -n "$(DESTDIR)" ] || command -v systemd-sysusers >/dev/null || \
	    { echo 'make install needs systemd; without it, use `pip install .`' >&2; exit 1; }
	@$(MAKE) --no-print-directory $(if $(DESTDIR),,install-packages) install-program install-files
ifeq ($(DESTDIR),)
	systemd-sysusers genremilter.conf
	systemd-tmpfiles --create /usr/local/lib/tmpfiles.d/genremilter*.conf
	genremilter serve --check
	if [ -d /run/systemd/system ]; then systemctl daemon-reload && systemctl try-restart genremilter; fi
endif

install-packages:
	$(call install_packages,$(shell $(PYTHON) -c 'import ensurepip' 2>/dev/null || echo python3-venv))
	$(call install_packages,$(if $(findstring libmilter,$(EXTRAS)),$(BUILD_PACKAGES)))

install-program:
	umask 022 && $(PYTHON) -m venv $(STAGED)
	umask 022 && $(STAGED)/bin/python -m pip install --quiet '.$(if $(EXTRAS),[$(EXTRAS)])'
	sed -i '1s|.*|#!$(HOME_FOLDER)/bin/python|' $(STAGED)/bin/genremilter

install-files:
	umask 022 && mkdir -p $(DESTDIR)/usr/local/bin $(STAGED)/share
	ln -sfn $(HOME_FOLDER)/bin/genremilter $(DESTDIR)/usr/local/bin/genremilter
	umask 022 && cp -R conf docs plugin $(STAGED)/share && chmod -R a+rX $(STAGED)/share
	install -D -m 644 systemd/genremilter.service $(DESTDIR)/usr/local/lib/systemd/system/genremilter.service
	install -D -m 644 systemd/sysusers.conf $(DESTDIR)/usr/local/lib/sysusers.d/genremilter.conf
	install -D -m 644 systemd/tmpfiles.conf $(DESTDIR)/usr/local/lib/tmpfiles.d/genremilter.conf
	[ ! -d $(DESTDIR)/var/spool/postfix ] || \
	    install -m 644 systemd/tmpfiles-postfix.conf $(DESTDIR)/usr/local/lib/tmpfiles.d/genremilter-postfix.conf
	[ -e $(DESTDIR)/etc/genremilter/genremilter.toml ] || \
	    install -D -m 640 conf/genremilter.toml $(DESTDIR)/etc/genremilter/genremilter.toml

# Debian will not install two IMAP servers, so Cyrus's is unpacked.
.venv/cyrus: /usr/lib/cyrus/bin/master
	rm -rf $@ $@.new && mkdir $@.new
	cd $@.new && apt-get download -qq cyrus-imapd=$$(dpkg-query -W -f '$${Version}' cyrus-common)
	dpkg -x $@.new/*.deb $@.new && touch $@.new && mv $@.new $@

# Nor two mail servers.
.venv/sendmail:
	$(SUDO) apt-get update -qq
	@$(MAKE) --no-print-directory --silent sendmail-libraries
	rm -rf $@.new && mkdir $@.new
	cd $@.new && apt-get download -qq sendmail-bin sendmail-cf
	for package in $@.new/*.deb; do dpkg -x $$package $@.new; done && mv $@.new $@

sendmail-libraries:
	$(call install_packages,$(SENDMAIL_LIBRARIES))

.venv/bin/pip:
	$(call install_packages,$(shell $(PYTHON) -c 'import ensurepip' 2>/dev/null || echo python3-venv))
	$(PYTHON) -m venv .venv

.venv/installed: pyproject.toml | .venv/bin/pip
	.venv/bin/pip install --quiet --editable .
	.venv/bin/python -m compileall -q daemon
	touch $@

.venv/installed-dev: pyproject.toml | .venv/bin/pip
	$(call install_packages,$(BUILD_PACKAGES))
	.venv/bin/pip install --quiet --editable '.[dev]'
	.venv/bin/python -m compileall -q daemon
	touch $@ .venv/installed
