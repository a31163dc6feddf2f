# Each target first installs what it lacks; see scripts/provide.sh.
.PHONY: run demo dev test lint dist bench stress

# Builds and starts Berth. Flags for `berth serve` go in ARGS.
run:
	@scripts/run.sh $(ARGS)

# Starts Berth with a sample project and a scripted model. Needs no account.
demo:
	@scripts/demo.sh

# The demo on a debug build, which is built and restarted when the source changes.
dev:
	@scripts/dev.sh

# Everything that CI checks.
test: lint
	@scripts/test.sh

# Formatting, lints and types only.
lint:
	@scripts/lint.sh

# Builds a release archive in dist/.
dist:
	@scripts/dist.sh

# Measures a release build.
bench:
	@scripts/bench.sh

# Floods, stalls and stops a release build.
stress:
	@scripts/bench.sh stress
