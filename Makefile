# The logic is in scripts/. Variables given to make reach them through the environment.
.DEFAULT_GOAL := help
.PHONY: help build install demo test e2e faults bench deflake lint generate verify release image clean

help: ## Show this list
	@awk -F ':.*## ' '/^[a-z0-9]+:.*## / { printf "  %-9s %s\n", $$1, $$2 }' Makefile

build: ## Build bin/fitout
	go build -o bin/fitout .

install: ## Install fitout into Go's bin folder
	go install .

demo: ## Deliver the AWS example through real Fleet, without containers [KEEP=1 MIRROR=dir]
	@exec scripts/demo.sh

test: ## Run the unit and API-server tests [RUN=regexp PKG=./internal/...]
	@exec scripts/test.sh $(ARGS)

e2e: ## Run the end-to-end tests [RUN=regexp PKG=./e2e/packaging ARGS=-v FLEET_DIR=dir]
	@exec scripts/e2e.sh $(ARGS)

faults: ## Run the long form of the fault suite [SEED=7 ROUNDS=3 FLEET_DIR=dir]
	@FAULT_SEED=$(or $(SEED),$$RANDOM) FAULT_ROUNDS=$(or $(ROUNDS),3) PKG=./e2e/faults exec scripts/e2e.sh -v -timeout 3h $(ARGS)

bench: ## Measure fitout beside Fleet, ClusterResourceSet and Helm [RUN=regexp CLUSTERS=1000 FLEET_DIR=dir]
	@exec scripts/bench.sh $(ARGS)

deflake: ## Repeat shuffled tests until one fails [RUN=regexp PKG=... ROUNDS=20 E2E=1]
	@exec scripts/deflake.sh

lint: ## Run go vet and golangci-lint [PKG=...]
	@exec scripts/lint.sh

generate: ## Regenerate the deep copies, the CRDs and the chart's RBAC rules
	@exec scripts/generate.sh

verify: ## Check that generated files and go.mod are current
	@exec scripts/verify.sh

release: ## Write binaries, the chart and clusterctl's files to dist/ [VERSION=v0.1.0 IMAGE=registry/repo PLATFORMS=linux/amd64]
	@exec scripts/release.sh

image: ## Build the container image [IMAGE=registry/repo VERSION=v0.1.0 PLATFORM=linux/arm64 PUSH=1]
	@exec scripts/image.sh

clean: ## Remove bin/ and dist/
	rm -rf bin dist
