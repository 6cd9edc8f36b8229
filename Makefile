# Every build but the race detector's and a release's uses the same flags, so that Ebb, the
# test control plane and the linter share compiled packages.
export CGO_ENABLED := 0

GOLANGCI_LINT ?= go run github.com/golangci/golangci-lint/v2/cmd/golangci-lint@v2.12.2
# Cached findings keep the paths of the checkout that made them, where no exclusion by path matches.
export GOLANGCI_LINT_CACHE := $(CURDIR)/bin/lint-cache

# The race detector needs a C compiler, except on macOS.
RACE := $(shell if [ "$$(go env GOOS)" = darwin ] || command -v "$$(go env CC)" >/dev/null; then echo yes; fi)

# Each end-to-end test has a control plane of its own, of about 600 MiB, and mostly waits.
E2E_PARALLEL ?= 4

# For `make dist`. The Dockerfile builds with the same flags.
VERSION ?= $(shell git describe --tags --match 'v[0-9]*' --always --dirty 2>/dev/null)
COMMIT ?= $(shell git describe --exclude '*' --always --abbrev=40 --dirty 2>/dev/null)
PLATFORMS ?= linux/amd64 linux/arm64 darwin/amd64 darwin/arm64 windows/amd64
DIST_FLAGS ?= -trimpath -buildvcs=false
DIST ?= dist

.PHONY: help build dist demo day test unit e2e node-test chaos bench docs prices lint clean

help: ## List the targets
	@awk -F ':.*## ' '/^[a-z0-9-]+:.*## / { printf "  %-9s %s\n", $$1, $$2 }' $(MAKEFILE_LIST)

build: ## Build bin/ebb
	@echo "Building bin/ebb. The first build compiles the Kubernetes scheduler and takes a few minutes."
	@go build -v -o bin/ebb ./cmd/ebb 2>&1 | awk '/^[a-zA-Z0-9_.\/-]+$$/ { if (++n % 100 == 0) { print "  " n " packages compiled"; fflush() }; next } { print; fflush() }'
	@go build -o bin/ebb ./cmd/ebb

dist: ## Write release archives and their checksums to dist; VERSION=v1.2.3, PLATFORMS="linux/arm64 darwin/arm64"
	@go run ./deploy/release --version "$(VERSION)" --commit "$(COMMIT)" --build-flags "$(DIST_FLAGS)" --out "$(DIST)" $(PLATFORMS)

demo: build ## Watch a local control plane lose its spare nodes; CLUSTER=dump.json rehearses a dump, MACHINES=answer.json with cheaper machines, ROLLOUTS=10 then restarts Deployments, REPORT=out.json writes the figures
	@go run ./e2e/demo --ebb bin/ebb $(if $(CLUSTER),--cluster "$(CLUSTER)") $(if $(MACHINES),--machines "$(MACHINES)") $(if $(ROLLOUTS),--rollouts "$(ROLLOUTS)") $(if $(REPORT),--report "$(REPORT)") $(if $(CONFIG),--config "$(CONFIG)")

day: build ## Play a day of rising and falling replicas in 26 minutes, and print its cost; SEED=2, NODES=20, CONFIG=settings.yaml
	@go run ./e2e/day --ebb bin/ebb $(if $(SEED),--seed "$(SEED)") $(if $(NODES),--nodes "$(NODES)") $(if $(CONFIG),--config "$(CONFIG)")

# The tests leave vet to `make lint`: it would analyze all of Kubernetes again.
test: build unit e2e ## Run the unit tests, then the end-to-end tests

# Terraform's AWS provider waits for minutes even on moto, which leaves too little of Go's 10 on a busy machine.
unit: ## Run the unit tests with the race detector
ifdef RACE
	CGO_ENABLED=1 go test -vet=off -race -timeout 30m ./...
else
	@echo "There is no C compiler, so the unit tests run without the race detector."
	go test -vet=off -timeout 30m ./...
endif

e2e: build ## Run the end-to-end tests on a real control plane
	@# With no package named, go test shows what a passing run says of stand-ins and skipped tests.
	cd e2e && EBB_BINARY="$(CURDIR)/bin/ebb" go test -vet=off -tags e2e -count=1 -parallel $(E2E_PARALLEL) -timeout 40m

node-test: build ## Run the chart, a drain and sizing on real kubelets, in two emulated machines
	cd e2e/nodes && EBB_BINARY="$(CURDIR)/bin/ebb" EBB_REQUIRE_TOOLS=1 go test -vet=off -tags nodes -count=1 -v -timeout 90m

chaos: build ## Inject faults at random while a watcher checks the promises; SEED=n, DRAINS=n, KILLS=n, CONCURRENT=n, SCALE=n
	go run ./e2e/chaos --ebb bin/ebb --seed $(or $(SEED),1) $(if $(DRAINS),--drains $(DRAINS)) $(if $(KILLS),--kills $(KILLS)) --concurrent-drains $(or $(CONCURRENT),1) --scale $(or $(SCALE),1)

bench: ## Benchmark the planner on generated clusters; NODES="500 5000" sets their sizes, CLUSTER=dump.json takes a dump instead
	@EBB_BENCH_NODES="$(NODES)" EBB_BENCH_DUMP="$(abspath $(CLUSTER))" go test -run '^$$' -bench . -benchtime 1s -timeout 1h ./internal/testing/bench

docs: ## Rewrite the generated reference for commands and settings
	go test -vet=off -run TestTheReferenceIsCurrent ./cmd/ebb ./internal/settings -update-docs

prices: ## Refresh the built-in price lists from the clouds' APIs; CLOUDS="aws azure", and google needs GOOGLE_API_KEY
	go run ./deploy/prices $(or $(CLOUDS),aws azure google)

lint: ## Run go vet and golangci-lint on all code
	go vet -tags e2e,nodes ./...
	$(GOLANGCI_LINT) run

clean: ## Remove bin and dist
	rm -rf bin dist
