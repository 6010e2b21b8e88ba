# `make demo` installs what is missing, builds, and compares two throwaway servers.
# DEMO_ROUNDS and DEMO_SECONDS set the number of rounds and the length of each run.

.PHONY: demo

# The build is a make of its own, so that it sees the libraries that were just installed.
demo:
	@scripts/packages.sh demo
	@$(MAKE) --no-print-directory all
	@scripts/demo.sh $(BUILD)/pgtally $(BUILD)/demo
