# Runs a command with the tools that .ci/install provides.
TOOLS := . .ci/env &&

# The tests, the linters and the packages share these flags, and so one build of each Go package.
AS_RELEASED := CGO_ENABLED=0 GOFLAGS="$$(go env GOFLAGS) -trimpath"

# The lexers and hashes start no goroutine, and watching their loops for races would cost a quarter of the tests' time.
UNWATCHED := lang/cpp sys/digest toolchain/trace
RACE := -race $(UNWATCHED:%=-gcflags=github.com/kdev-tools/kdev/internal/%=-race=false)

.PHONY: build install dist packages check-dist demo demo-live gpu-check quick test race bench lint vscode generate check-generated cross

build:
	CGO_ENABLED=0 go build -trimpath -o bin/kdev ./cmd/kdev

PREFIX ?= $(HOME)/.local

install: build
	mkdir -p "$(PREFIX)/bin"
	install -m 755 bin/kdev "$(PREFIX)/bin/kdev"

DIST_ARCHS ?= amd64 arm64

# In this order, as packages empties dist/.
dist: packages
	$(MAKE) vscode

# An archive, a .deb and a wheel for each architecture.
packages:
	@.ci/install dist
	$(TOOLS) PATH="$$KDEV_TOOLS/dist/bin:$$PATH" KDEV_VERSION="$$(tools/dist/version)" DIST_ARCHS="$(DIST_ARCHS)" \
		goreleaser release --snapshot --clean --config tools/dist/goreleaser.yaml

check-dist:
	@.ci/install demo
	$(MAKE) packages DIST_ARCHS="$$(go env GOHOSTARCH)"
	$(TOOLS) KDEV_TOOLS=$$KDEV_TOOLS tools/dist/check

# Asking for the demo is consent to its generator.
# Pass flags with ARGS, as in: make demo ARGS=--open
demo: build
	@.ci/install demo || echo "Starting anyway: kernels that lack a compiler will show as unavailable."
	$(TOOLS) KDEV_TRUST=1 exec bin/kdev $(ARGS) testdata/demo

# Beside `make demo`: a program that edits of testdata/demo/opencl/wave.cl are swapped into.
demo-live: build
	@.ci/install demo || echo "Starting anyway."
	$(TOOLS) cd testdata/demo && KDEV_TRUST=1 exec ../../bin/kdev run --live --capture -- python3 tools/run_wave.py

# The checks that need an NVIDIA GPU, ncu, PyTorch and CuPy. Name some with ARGS, as in: make gpu-check ARGS=cpp_loop
gpu-check: build
	$(TOOLS) PATH="$(CURDIR)/bin:$$PATH" python3 -B tools/gpucheck/check.py $(ARGS)

# The tests that need only Go and a C compiler. In these packages, the tag leaves out the files that need more.
QUICK := depgraph rebuild ui $(addprefix internal/,model view workspace toolchain explain/baseline explain/sandbox explain/why live live/journal live/replay live/source lang/... sys/... project/... \
	$(addprefix build/,cache history record) $(addprefix toolchain/,checkpoint compilerlog nvcc ordinary steps trace))

quick:
	go test -tags quick -timeout 2m $(QUICK:%=./%)

# These packages are always tested under the race detector. With it, all of them take about twice as long.
CONCURRENT := rebuild watcher internal/query internal/sources internal/lsp internal/build/cache internal/sys/proc internal/toolchain/steps

# The tests run real compilers, which Go's test cache does not see: hence -count=1.
test:
	@.ci/install test
	$(TOOLS) $(AS_RELEASED) go test -count=1 -timeout 18m $$(go list ./... | grep -vxF $(CONCURRENT:%=-e github.com/kdev-tools/kdev/%))
	$(TOOLS) go test $(RACE) -count=1 $(CONCURRENT:%=./%)

race:
	@.ci/install test
	$(TOOLS) go test $(RACE) -count=1 -timeout 40m ./...

# Pass flags with ARGS, as in: make bench ARGS='-tree ~/ggml -only object'
bench: build
	@.ci/install bench
	$(TOOLS) go run ./tools/bench $(ARGS)

PYTHON := tools/gpucheck testdata/demo/tools/run_wave.py testdata/walkthroughs

lint:
	@.ci/install lint
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "Run gofmt -w on: $$unformatted"; exit 1; }
	$(TOOLS) $(AS_RELEASED) golangci-lint run ./...
	$(TOOLS) $$KDEV_TOOLS/python/bin/ruff check --no-cache --select E,F,I,B,UP --line-length 160 internal/toolchain/triton/python testdata/triton $(PYTHON)
	$(TOOLS) $$KDEV_TOOLS/python/bin/mypy --cache-dir=/dev/null --strict --ignore-missing-imports --no-site-packages internal/toolchain/triton/python
	$(TOOLS) $$KDEV_TOOLS/python/bin/mypy --cache-dir=/dev/null --strict --ignore-missing-imports --no-site-packages $(PYTHON)
	$(TOOLS) clang-19 -fsyntax-only -std=gnu11 -D_GNU_SOURCE -Wall -Wextra -Wshadow -Wconversion -Werror internal/live/observer/c/*.c internal/toolchain/checkpoint/c/*.c
	$(TOOLS) clang-19 -fsyntax-only -std=gnu11 -DPATTERNS=0 -DCACHES=0 -Wall -Wextra -Wshadow -Wconversion -Werror internal/launcher/c/*.c
	luacheck --quiet --std luajit --globals vim --max-line-length 160 -- editors/neovim testdata/editor
	cd editors/vscode && $(NPM_CI) --omit=dev && npm run --silent check

# The extension's devDependencies only package it, so lint leaves them out.
NPM_CI := npm ci --silent --no-audit --no-fund --ignore-scripts

vscode:
	mkdir -p dist
	cd editors/vscode && $(NPM_CI) && npm run --silent package -- --out ../../dist/kdev.vsix

generate:
	go tool templ generate

check-generated:
	go tool templ generate -check

# These binaries are thrown away, so they are not optimised.
CROSS := CGO_ENABLED=0 GOARCH=arm64 go build -gcflags='all=-N -l -dwarf=false' -ldflags=-s -o /dev/null

cross:
	GOOS=darwin $(CROSS) ./...
	GOOS=linux $(CROSS) ./...
	GOOS=linux $(CROSS) -tags static ./cmd/kdev
