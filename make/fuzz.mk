# `make fuzz` runs each libFuzzer target in tests/fuzz for FUZZ_SECONDS; FUZZERS narrows the list.
# A target NAME_fuzz.c starts from tests/fuzz/seeds/NAME. Finds land in $(BUILD)/fuzz/finds.
# FUZZ_OPTIONS go to libFuzzer. `make run-fuzzers` does the same in a build of your own, which must
# have CC=clang and fuzzer-no-link in SANITIZE.

FUZZ_SECONDS ?= 600
FUZZ_OPTIONS ?=
FUZZERS ?= $(patsubst tests/fuzz/%_fuzz.c,%,$(wildcard tests/fuzz/*_fuzz.c))
FUZZ_SUPPORT := $(patsubst %.c,$(BUILD)/obj/%.o,$(filter-out %_fuzz.c,$(wildcard tests/fuzz/*.c)))

.PHONY: fuzz run-fuzzers

fuzz:
	@scripts/packages.sh fuzz
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/fuzz CC=clang CFLAGS='-O1 -g' \
		SANITIZE=fuzzer-no-link,address,undefined run-fuzzers

run-fuzzers: $(addprefix run-fuzzer-,$(FUZZERS))

run-fuzzer-%: $(BUILD)/%_fuzz
	@mkdir -p $(BUILD)/corpus/$* $(BUILD)/finds
	@$< -max_total_time=$(FUZZ_SECONDS) -timeout=30 -artifact_prefix=$(BUILD)/finds/$*- \
		$(FUZZ_OPTIONS) $(BUILD)/corpus/$* tests/fuzz/seeds/$* >$(BUILD)/$*.log 2>&1 || \
		{ tail -n 60 $(BUILD)/$*.log; exit 1; }
	@echo "$*: $$(tail -n 1 $(BUILD)/$*.log)"

$(BUILD)/%_fuzz: $(BUILD)/obj/tests/fuzz/%_fuzz.o $(FUZZ_SUPPORT) $(LIBRARY)
	$(CC) $(ALL_CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(call libs_of,$(PACKAGES))
