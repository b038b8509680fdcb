# Weft: `make help` lists the commands. The rules are in grading/*.mk and final/*.mk.

MAKEFLAGS += --no-builtin-rules --no-print-directory
.DEFAULT_GOAL := help
.DELETE_ON_ERROR:

ifneq ($(filter-out Linux,$(shell uname -s 2>/dev/null))$(filter Windows_NT,$(OS)),)
$(error Weft needs Linux. On Windows use WSL, and elsewhere the Dockerfile or the dev container in \
this folder: docs/setup.md has the commands)
endif

ifneq ($(filter setup,$(MAKECMDGOALS)),)

# The other goals get a make of their own, which finds the tools that setup has installed.
OTHER_GOALS := $(filter-out setup,$(MAKECMDGOALS))
.PHONY: setup-first $(MAKECMDGOALS)
setup-first:
	@sh grading/setup.sh $(OTHER_GOALS)
	@$(if $(OTHER_GOALS),$(MAKE) $(OTHER_GOALS))
$(sort $(MAKECMDGOALS)): setup-first
	@:

else

include $(addprefix grading/,stages.mk options.mk kit.mk commands.mk build.mk lint.mk)
-include $(sort $(wildcard final/*.mk))

ifneq ($(filter clean,$(MAKECMDGOALS)),)
.NOTPARALLEL:
endif

.PHONY: help clean
help:
	@cat grading/help.txt

clean:
	$(if $(filter-out $(wildcard $(BUILD_MARK)),$(BUILD_MARK)), \
	    $(error $(BUILD) held other files before it was built in, so it is not removed))
	@for marks in $(BUILD)/*/*/marks.csv; do \
	    [ ! -e "$$marks" ] || cmp -s "$$marks" "$${marks%/*}/.marks-as-prepared" || \
	    { echo "$$marks has your marks. Move $${marks%/*/*} out of $(BUILD) first." >&2; exit 1; }; \
	done
	rm -rf $(BUILD)

endif
