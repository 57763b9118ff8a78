# Installing and packaging. See docs/developer/building.md.

PREFIX ?= /usr/local
# The programs look in /etc by default; a private prefix keeps its config to itself.
SYSCONFDIR ?= $(if $(filter /usr /usr/local,$(PREFIX)),/etc,$(PREFIX)/etc)
DEBIAN_RELEASES ?= 12 13
LAPTOPS := darwin-amd64 darwin-arm64 linux-amd64 linux-arm64 windows-amd64 windows-arm64

NFPM_VERSION := v2.46.0
NFPM := bin/tools/nfpm-$(NFPM_VERSION)
PACKAGE_ENV := NFPM=$(CURDIR)/$(NFPM) VERSION=$(VERSION)
PACKAGE := $(PACKAGE_ENV) systemd/scripts/deb
DEB_ARCH = $(shell dpkg --print-architecture)

PROGRAMS_DIR := bin
PROGRAMS := $(addprefix $(PROGRAMS_DIR)/,veind veind-usb veinctl veinlab)
CONFIG := $(SYSCONFDIR)/veind/veind.toml
INSTALL_DATA := install -D -m 0644
TO := $(DESTDIR)$(PREFIX)

.PHONY: install deb deb-arm64 deb-server veinctl-all deb-test vm-test footprint

# Only when missing, so that "sudo make install" after "make" needs no Go.
bin/veind bin/veind-usb bin/veinctl bin/veinlab:
	@$(MAKE) --no-print-directory build

install: $(PROGRAMS)
	install -D -t "$(TO)/bin" $(PROGRAMS)
	sed 's|@BINDIR@|$(PREFIX)/bin|; s|@CONFIG@|$(CONFIG)|' systemd/veind.service | \
		$(INSTALL_DATA) /dev/stdin "$(TO)/lib/systemd/system/veind.service"
	$(INSTALL_DATA) systemd/veind.sysusers "$(TO)/lib/sysusers.d/veind.conf"
	$(INSTALL_DATA) systemd/60-veind.rules "$(TO)/lib/udev/rules.d/60-veind.rules"
	$(INSTALL_DATA) cmd/veinctl/completions/veinctl.bash "$(TO)/share/bash-completion/completions/veinctl"
	$(INSTALL_DATA) cmd/veinctl/completions/veinctl.zsh "$(TO)/share/zsh/vendor-completions/_veinctl"
	$(INSTALL_DATA) cmd/veinctl/completions/veinctl.fish "$(TO)/share/fish/vendor_completions.d/veinctl.fish"
	$(INSTALL_DATA) -t "$(TO)/share/doc/veind" config/sample.toml
	for page in *.md docs/*.* docs/*/*.*; do $(INSTALL_DATA) $$page "$(TO)/share/doc/veind/$$page" || exit; done
	test -e "$(DESTDIR)$(CONFIG)" || $(INSTALL_DATA) config/sample.toml "$(DESTDIR)$(CONFIG)"

deb: build $(NFPM) deb-server
	$(PACKAGE) bin

deb-arm64: $(addprefix deb-arm64-,$(DEBIAN_RELEASES)) deb-server-arm64

deb-arm64-%: $(NFPM)
	@scripts/require lld g++-aarch64-linux-gnu debian-archive-keyring
	systemd/scripts/cross $* go build $(call build_flags,$(STATIC_LINK)) -o bin/arm64-$*/ $(STATIC_PROGRAMS)
	systemd/scripts/cross $* go build $(GOFLAGS_BUILD) -o bin/arm64-$*/ ./cmd/veind-usb
	CGO_ENABLED=0 GOARCH=arm64 go build $(GOFLAGS_BUILD) -o bin/arm64-$*/ ./cmd/veinctl
	systemd/scripts/cross $* env $(PACKAGE) bin/arm64-$*

deb-server:
	@$(MAKE) --no-print-directory deb-server-$(DEB_ARCH)

deb-server-%: $(NFPM)
	CGO_ENABLED=0 GOARCH=$* go build $(subst "-X,"-s -X,$(GOFLAGS_BUILD)) -o bin/server-$*/ ./cmd/veinctl
	$(PACKAGE_ENV) systemd/scripts/deb-server $* bin/server-$*/veinctl

veinctl-all: $(addprefix veinctl-,$(LAPTOPS))

veinctl-%:
	CGO_ENABLED=0 GOOS=$(word 1,$(subst -, ,$*)) GOARCH=$(word 2,$(subst -, ,$*)) \
		go build $(GOFLAGS_BUILD) -o dist/$@/ ./cmd/veinctl

deb-test: deb
	@scripts/require debootstrap
	$(if $(filter 0,$(shell id -u)),,sudo) systemd/scripts/deb-test dist/veind_*_$(DEB_ARCH).deb dist/veind-server_*_$(DEB_ARCH).deb

vm-test: $(addprefix vm-test-,$(DEBIAN_RELEASES))

vm-test-%: deb-arm64-%
	@scripts/require qemu-system-arm device-tree-compiler cpio e2fsprogs fakeroot kmod
	systemd/vm/run $* dist/veind_*+deb$*_arm64.deb

# AGAINST may name another checkout, in which "make build deb-arm64-12" has run.
footprint: build deb-arm64-12
	@scripts/require broker test
	$(TEST) -tags long -count 1 -v ./test/footprint -args -against "$(abspath $(AGAINST))"

$(NFPM):
	GOBIN=$(CURDIR)/bin/tools go install github.com/goreleaser/nfpm/v2/cmd/nfpm@$(NFPM_VERSION)
	mv bin/tools/nfpm $@
