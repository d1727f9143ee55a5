PYTHON ?= $(shell command -v python3.11 || command -v python3)
BIN := $(CURDIR)/.venv/bin
export PATH := $(BIN):$(PATH)

.PHONY: audit test lint

audit: .venv/.local  ## Run the default audit, and write reports/report.html
	"$(BIN)/fairpanel" run

# The tests start hundreds of processes. Under PYTHONDONTWRITEBYTECODE, each would compile the library again.
test: lint  ## Run every check
	"$(BIN)/python" -m compileall -q src flows tasks
	"$(BIN)/pytest" -n 2 --dist loadfile --no-loadscope-reorder --durations 10

lint: .venv/.dev
	"$(BIN)/ruff" check .
	"$(BIN)/ruff" format --check .
	"$(BIN)/lint-imports"
	"$(BIN)/mypy"

# .venv/.local and .venv/.dev each record that an extra is installed.
.venv/.%: pyproject.toml constraints.txt
	test -x .venv/bin/pip || "$(PYTHON)" -m venv .venv
	"$(BIN)/pip" install --quiet --upgrade pip
	"$(BIN)/pip" install --constraint constraints.txt --editable ".[$*]"
	touch $@
