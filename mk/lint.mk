# Formatting and static checks. FILES narrows `make lint` and `make format` to those files.

FILES ?= $(wildcard $(shell git ls-files --cached --others --exclude-standard 2>/dev/null))
C_FILES = $(filter %.c %.h %.cc,$(FILES))
PYTHON_FILES = $(filter %.py,$(FILES))
SHELL_FILES = $(filter %.sh %.bash bootstrap .ci/run debian/%.postinst debian/%.postrm,$(FILES))
TIDY_FLAGS = $(SOURCE_FLAGS)

.PHONY: format lint lint-format lint-tidy lint-python lint-shell

format:
	$(if $(C_FILES),clang-format -i $(C_FILES))
	$(if $(PYTHON_FILES),ruff format --quiet $(PYTHON_FILES))

lint: lint-format lint-tidy lint-python lint-shell

lint-format:
	@$(if $(C_FILES),clang-format --dry-run --Werror $(C_FILES))

lint-tidy: $(patsubst %,$(BUILD)/tidy/%.ok,$(filter %.c,$(C_FILES)))

$(BUILD)/tidy/%.ok: % .clang-tidy | $$(GENERATED)
	$(call step,TIDY) clang-tidy --quiet $< -- $(TIDY_FLAGS) 2>$@.log || { cat $@.log; exit 1; }
	@$(CLANG) $(TIDY_FLAGS) -MM -MP -MT $@ -MF $@.d $< && touch $@

lint-python:
	@$(if $(PYTHON_FILES),ruff check --quiet $(PYTHON_FILES))
	@$(if $(PYTHON_FILES),ruff format --check --quiet $(PYTHON_FILES))

lint-shell:
	@$(if $(SHELL_FILES),shellcheck $(SHELL_FILES))
