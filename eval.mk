# The tables of docs/accuracy.md, from two hand folders:
#   make eval FISTS=dir OPEN=dir
.PHONY: eval eval-methods eval-safety

# Passed in the environment, so that a folder's name is never read as shell.
export FISTS OPEN

eval: build
	@scripts/accuracy targets "$$FISTS" "$$OPEN"

eval-methods: build
	@scripts/accuracy methods "$$FISTS" "$$OPEN"

eval-safety: build
	@scripts/accuracy safety "$$FISTS" "$$OPEN"
