# Runs a command with the tools that .ci/install provides.
TOOLS := . .ci/env &&

.PHONY: build demo test bench lint generate check-generated cross

build:
	CGO_ENABLED=0 go build -o bin/kdev ./cmd/kdev

# Pass flags with ARGS, as in: make demo ARGS=--open
demo: build
	@.ci/install demo || echo "Starting anyway: kernels that lack a compiler will show as unavailable."
	$(TOOLS) exec bin/kdev $(ARGS) testdata/demo

# The tests run real compilers, which Go's test cache does not see: hence -count=1.
test:
	@.ci/install test
	$(TOOLS) go test -race -count=1 -timeout 12m ./...

# Pass flags with ARGS, as in: make bench ARGS='-tree ~/ggml -only object'
bench: build
	@.ci/install bench
	$(TOOLS) go run ./internal/bench $(ARGS)

lint:
	@.ci/install lint
	@unformatted=$$(gofmt -l .) && test -z "$$unformatted" || { echo "Run gofmt -w on: $$unformatted"; exit 1; }
	go vet ./...
	$(TOOLS) golangci-lint run ./...

generate:
	go tool templ generate

check-generated:
	go tool templ generate -check

cross:
	CGO_ENABLED=0 GOOS=darwin GOARCH=arm64 go build ./...
	CGO_ENABLED=0 GOOS=linux GOARCH=arm64 go build ./...
