# The goals that run the Python front end. Options reach it through the environment.

export BUILD FROM STAGE BASE CONTEXT VARIANT TEST MIN_SCORE VALGRIND TIMEOUT_SCALE JOBS EMULATOR

front_end = command -v $(PYTHON) >/dev/null || \
    { echo 'Python ($(PYTHON)) is not installed. Run `make setup`.' >&2; exit 1; }; \
    PYTHONPATH=grading PYTHONPYCACHEPREFIX=$(BUILD)/pycache $(PYTHON) -m weftgrade

.PHONY: grade coverage skeleton check test test-full
grade coverage skeleton check test test-full:
	@$(front_end) $@
