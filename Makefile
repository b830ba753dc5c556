# Each target sets up what it needs under .dev/. See docs/install.md.
PYTHON ?= python3

.PHONY: build test demo bench lint check clean

# ARGS goes to pytest or to the command: make test ARGS="-k mesh"
build test demo bench lint check:
	@$(PYTHON) scripts/tasks.py $@ $(ARGS)

clean:
	rm -rf .dev build install log dist src/*.egg-info .hypothesis .*_cache
