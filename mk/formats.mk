# The SVG picture's script and style, as C strings, with the hashes by which a
# Content-Security-Policy allows them.

GENERATED += $(BUILD)/generated/svg_assets.h

# $(call svg_asset,MACRO,FILE)
svg_asset = printf '\#define $(1) "%s"\n' "$$(od -An -v -tx1 $(2) | tr -d '\n' | sed 's/ /\\x/g')"; \
	printf '\#define $(1)_HASH "%s"\n' \
		"$$(sha256sum <$(2) | cut -c-64 | tr a-f A-F | basenc --base16 -d | base64)"

$(BUILD)/generated/svg_assets.h: lib/formats/svg/script.js lib/formats/svg/style.css mk/formats.mk
	$(call step,EMBED) set -e; { $(call svg_asset,SVG_SCRIPT,$<); \
		$(call svg_asset,SVG_STYLE,$(word 2,$^)); } >$@
