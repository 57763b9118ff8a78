# As a variable, GOFLAGS also reaches the programs that tests build. $(1) is added to it.
# A race-checked program would sleep for a second as it ends. Vetting is lint's job.
go_test = GORACE=atexit_sleep_ms=0 GOFLAGS="$$GOFLAGS -trimpath \"-ldflags=-w $(LINK)\" $(1)" go test -vet=off -timeout 30m
TEST = $(call go_test)
ARM_TEST = CGO_ENABLED=0 GOARCH=arm64 go test -trimpath -vet=off -short

# The packages with assembly in or under them, tested on every set of kernels.
VECTOR := ./model/...
# These tests of the model's logic are slow there, and use no kernel that the rest do not.
# So only test-all runs them.
LOGIC := Walk|Cohort|Dirt|Spool|Skipped|Shortcuts|Raises|Claim|Longlist|Learn|LabelTerm|TheirBound

# The race detector makes loops over pixels and numbers ten times slower, and finds nothing
# in them. So it watches all code but these packages, which hold no lock and share no work,
ARITHMETIC := $(addprefix veind/,pipeline/... capture/relief internal/sys/raster internal/lab/synth) \
	$(addprefix veind/model/,kernel feature confirm ksrc printed internal/...)
# these, which test-threads runs under it,
THREADED := $(addprefix veind/,model/csc model/learn internal/recognise/dirt internal/lab/simcamera)
# and other people's codecs, ciphers, algebra and SQLite.
LIBRARIES := image/png image/jpeg compress/flate hash/adler32 hash/crc64 math/rand/v2 crypto/internal/fips140/edwards25519/... \
	golang.org/x/crypto/... golang.org/x/image/... gonum.org/... modernc.org/libc modernc.org/memory modernc.org/sqlite/lib
race_test = $(call go_test,$(patsubst %,-gcflags=%=-race=false,$(LIBRARIES) $(ARITHMETIC) $(1))) $$(scripts/race-flag)

.PHONY: test test-all test-threads test-kernels test-arm histories soak

test:
	@scripts/require build broker test
	@$(MAKE) --no-print-directory --keep-going --jobs=2 test-all test-threads test-kernels test-arm

# Most tests wait for a daemon or a broker much of the time, so more of them run than there are cores.
# The suites, which are the longest, start first.
test-all:
	$(call race_test,$(THREADED)) -p $$(($$(nproc) + 1)) -parallel $$(($$(nproc) * 2)) ./test/... ./...

test-threads:
	$(race_test) -run 'Threads|Concurrent' $(THREADED)

test-kernels:
	$(TEST) -tags matprofile -run Leak ./pipeline
	$(TEST) -tags noasm -skip '$(LOGIC)' $(VECTOR)

test-arm:
	$(ARM_TEST) -exec 'qemu-aarch64 -cpu cortex-a53' -skip '$(LOGIC)' $(VECTOR)
	$(ARM_TEST) -exec 'qemu-aarch64 -cpu cortex-a76' ./model/kernel ./model/csc

# 106,500 steps. The fleet's database syncs at each, so it is kept in memory.
histories:
	$(TEST) -timeout 2h -exec 'env GOTMPDIR=/dev/shm' -v ./test/history -args -histories 500

# For a shorter run: make soak SOAK='-presentations 20000'
soak:
	@scripts/require build broker test
	$(TEST) -count=1 -tags long -run Soak -v ./test/soak -args $(SOAK)
