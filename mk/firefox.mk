# `make test-firefox` runs the page of `serve` in Firefox. It is not part of `make test`.

DEPS_firefox = firefox-esr

.PHONY: test-firefox

test-firefox: all
	$(MAKE) $(PROGRAMS)/plain/Club
	$(TEST_ENV) node --test test/session/firefox_test.mjs
