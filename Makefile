VERSION ?= $(shell git describe --tags --always --dirty 2>/dev/null || echo unknown)

# gocv names all of OpenCV, which with what that needs is 265 libraries. lld, unlike
# GNU ld, drops those that only unused code calls.
LINK = -extldflags '-fuse-ld=lld -Wl,--gc-sections,--as-needed'
build_flags = -trimpath -ldflags "-X veind/internal/sys/cli.Version=$(VERSION) $(LINK) $(1)"
GOFLAGS_BUILD = $(call build_flags)
# These take OpenCV from Debian's static libraries, and elsewhere from the shared ones.
STATIC_PROGRAMS := ./cmd/veind ./cmd/veinlab
STATIC_LINK = -extld '$(CURDIR)/scripts/link-static-opencv'
DEBIAN_OPENCV = $(shell grep -qsE '^1[23]\.' /etc/debian_version && pkg-config --variable=libdir opencv4 | grep '^/usr/lib/')

LINT_VERSION := v2.15.0
LINT := bin/tools/golangci-lint-$(LINT_VERSION)

.PHONY: build demo demo-site lint generate clean

build:
	@scripts/require build
	go build $(call build_flags,$(if $(DEBIAN_OPENCV),$(STATIC_LINK))) -o bin/ $(STATIC_PROGRAMS)
	go build $(GOFLAGS_BUILD) -o bin/ ./cmd/veind-usb
	CGO_ENABLED=0 go build $(GOFLAGS_BUILD) -o bin/ ./cmd/veinctl

demo demo-site:
	@scripts/require build broker
	@$(MAKE) --no-print-directory build
	bin/veind demo $(if $(filter demo-site,$@),--site)

lint: $(LINT)
	@scripts/require build
	go vet -trimpath -tags long ./...
	CGO_ENABLED=0 GOARCH=arm64 go vet -trimpath $(VECTOR)
	GOFLAGS=-trimpath $(LINT) run --build-tags long ./...

$(LINT):
	GOBIN=$(CURDIR)/bin/tools go install github.com/golangci/golangci-lint/v2/cmd/golangci-lint@$(LINT_VERSION)
	mv bin/tools/golangci-lint $@

generate:
	@scripts/require build
	go generate ./...

clean:
	rm -rf bin dist

include test/test.mk eval.mk systemd/package.mk
