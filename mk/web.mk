# The web page. Embedding it takes only the shell; its checks and tests need Node.

WEB_FILES := $(sort $(shell find web -name '*.html' -o -name '*.css' -o -name '*.js' -o -name '*.svg'))
GENERATED += $(BUILD)/generated/web_assets.h

# The folders are prerequisites so that removing a file is noticed.
$(BUILD)/generated/web_assets.h: $(WEB_FILES) $(shell find web -type d) mk/web.mk
	$(call step,EMBED) set -e; for file in $(WEB_FILES); do \
		printf 'ASSET("%s", %s, ""\n' "$${file#web/}" "$${file##*.}"; \
		od -An -v -tx1 -w64 "$$file" | sed 's/ /\\x/g; s/.*/"&"/'; \
		echo ')'; \
	done >$@

NODE_MODULES := node_modules/.package-lock.json
SCRIPT_FILES = $(filter %.js %.mjs,$(FILES))
PAGE_FILES = $(filter web/%.js web/%.css web/%.html,$(FILES))
PRETTIER_FILES = $(sort $(SCRIPT_FILES) $(PAGE_FILES))

$(NODE_MODULES): package-lock.json
	npm ci --no-audit --no-fund

.PHONY: format-web lint-web test-browser incidents pictures

format: format-web
lint: lint-web

format-web: $$(if $$(PRETTIER_FILES),$(NODE_MODULES))
	$(if $(PRETTIER_FILES),node_modules/.bin/prettier --log-level warn --write $(PRETTIER_FILES))

lint-web: $$(if $$(PRETTIER_FILES),$(NODE_MODULES))
	@$(if $(PRETTIER_FILES),node_modules/.bin/prettier --log-level warn --check $(PRETTIER_FILES))
	@$(if $(SCRIPT_FILES),node_modules/.bin/eslint --max-warnings 0 $(SCRIPT_FILES))
	@$(if $(PAGE_FILES),node_modules/.bin/tsc)

test-browser: all $(NODE_MODULES)
	node --test --test-concurrency=1 --test-reporter=spec tests/browser/*.test.js

incidents: all
	/usr/bin/python3 tests/incidents/stage.py

pictures: all $(NODE_MODULES)
	/usr/bin/python3 tests/incidents/stage.py docs/pictures
