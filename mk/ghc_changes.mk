# `make ghc-changes GHC_SOURCE=DIRECTORY` lists the changes in the files of GHC that heapvis depends
# on. FROM and TO are each a source directory, or a revision of the Git clone GHC_SOURCE.

# The newest source that heapvis follows: the branch ghc-10.0, as prepared for 10.0.1-rc1.
FROM ?= 7ae6d85e9b72accc79fd7a1a6a9f055ffeea439b
TO ?= $(GHC_SOURCE)

.PHONY: ghc-changes
ghc-changes:
	$(if $(GHC_SOURCE),,$(error set GHC_SOURCE to a source directory or a Git clone of GHC))
	src/ghc/layouts/compare_sources.sh \
		$(foreach name,GHC_SOURCE FROM TO,$(call quote,$(patsubst ~/%,$(HOME)/%,$($(name)))))
