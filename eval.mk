# The accuracy figures of docs/developer/veinlab.md, from two to four hand folders:
#   make eval FISTS=dir OPEN=dir LATER=dir OFFICE=dir
.PHONY: eval eval-dirt eval-methods eval-safety

# Passed in the environment, so that a folder's name is never read as shell.
export FISTS OPEN LATER OFFICE

eval: build
	@scripts/accuracy targets "$$FISTS" "$$OPEN" "$$LATER" "$$OFFICE"

eval-dirt: build
	@scripts/accuracy dirt "$$FISTS" "$$OPEN" "$$LATER" "$$OFFICE"

eval-methods: build
	@scripts/accuracy methods "$$FISTS" "$$OPEN" "$$LATER" "$$OFFICE"

eval-safety: build
	@scripts/accuracy safety "$$FISTS" "$$OPEN" "$$LATER" "$$OFFICE"
