# The .NET tests on each supported version. DOTNETS names installations that are already there: each
# is the folder of a `dotnet`, with one SDK and its ASP.NET Core.

MICROMAMBA ?= micromamba
DOTNET_VERSIONS ?= 8 9 10
DOTNETS ?= $(DOTNET_VERSIONS:%=$(BUILD)/dotnets/%/lib/dotnet)

.PHONY: test-dotnet

test-all: test-dotnet

test-dotnet: all $(DOTNETS)
	DOTNETS="$(abspath $(DOTNETS))" $(PYTEST) tests/e2e/dotnet_frames.py

$(BUILD)/dotnets/%/lib/dotnet:
	@command -v $(MICROMAMBA) >/dev/null || \
		{ echo "Install micromamba, or name installations of .NET in DOTNETS." >&2; exit 1; }
	$(MICROMAMBA) create -q -y -p $(abspath $(BUILD)/dotnets/$*) -c conda-forge \
		dotnet-sdk=$* dotnet-aspnetcore=$* dotnet-runtime=$*
