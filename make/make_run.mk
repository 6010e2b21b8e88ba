# Simulated run directories, for `make bench`, for tests and for looking at charts.
#   make long-runs   writes two runs of 12 hours and 300M transactions to $(BUILD)/long-runs

MAKE_RUN := $(BUILD)/make_run
LONG_RUN_OPTIONS := -s 100 -c 32 -j 8 -T 12h -R 6950 --sampling-rate 5% --log-slower-than 200ms

.PHONY: long-runs

long-runs: $(BUILD)/long-runs/master/run.json $(BUILD)/long-runs/patched/run.json

e2e: $(MAKE_RUN)

$(MAKE_RUN): $(BUILD)/obj/tests/bench/make_run.o $(LIBRARY)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $^ $(call libs_of,$(RUNNER_PACKAGES))

$(BUILD)/long-runs/master/run.json: SERVER := 2.3 45 --random-seed 1
$(BUILD)/long-runs/patched/run.json: SERVER := 2.5 15 --random-seed 2
$(BUILD)/long-runs/%/run.json: | $(MAKE_RUN)
	rm -rf $(@D)
	$(MAKE_RUN) $(SERVER) $(LONG_RUN_OPTIONS) -o $(@D) >/dev/null
