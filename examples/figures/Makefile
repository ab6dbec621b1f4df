# A project whose docs have figures of its own data structure. `make` draws them, and `make check`
# fails if a committed one no longer matches the code.

HEAPVIS ?= heapvis
FIGURES := doc/push.svg doc/pop.svg
TWO := -e 'let two = push 2 (push 1 empty) :: Queue Int' -e two

.PHONY: all check
all: $(FIGURES)

check:
	$(MAKE) --always-make --keep-going CHECK=--check

doc/push.svg: src/Queue.hs Makefile
	$(HEAPVIS) eval -l $< $(TWO) -e 'let three = push 3 two' -e three two three -o $@ $(CHECK)

doc/pop.svg: src/Queue.hs Makefile
	$(HEAPVIS) eval -l $< $(TWO) -e 'let popped = pop two' -e popped popped -o $@ $(CHECK)
