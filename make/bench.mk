# `make bench` measures pgtally against its peers and fails if a floor is missed. CASES picks cases
# by the start of their names, and RUNS sets how often each is repeated. tests/bench/measure.py says
# where the peers come from.

CASES ?=
RUNS ?= 5
PYTHON ?= python3

.PHONY: bench

bench:
	@scripts/packages.sh bench
	@$(MAKE) --no-print-directory all
	@PGTALLY_BUILD=$(abspath $(BUILD)) $(PYTHON) -B tests/bench/main.py --runs $(RUNS) $(CASES)

$(BUILD)/make_log: $(BUILD)/obj/tests/bench/make_log.o
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ -lm
