# Compiles the library and the CLI with Clang for machines on which they cannot be run here. It also
# compiles the public headers as MSVC would.
CROSS_TARGETS ?= arm64-apple-macos13 arm-linux-gnueabihf
CROSS = $(BUILD)/cross
.PHONY: run-cross compile $(CROSS_TARGETS:%=cross-%) cross-msvc

# Each target's C library. zig comes with the headers of Apple's, and is wanted only for those.
ZIG ?= $(firstword $(wildcard $(CONDA_TOOLS)/zig/bin/zig) zig)
C_HEADERS_arm64-apple-macos13 = \
	$(shell $(ZIG) env | sed -n 's/.*lib_dir[": =]*\(.*\)".*/\1/p')/libc/include/any-macos-any
C_HEADERS_arm-linux-gnueabihf = /usr/arm-linux-gnueabihf/include

# These are the same on every system. The rest of /usr/include must stay out of sight.
PORTABLE_HEADERS = vulkan vk_video spirv spirv-tools shaderc glslang uv uv.h sha2.h cjson \
	png.h pngconf.h pnglibconf.h
$(CROSS)/include:
	@mkdir -p $@
	@ln -s $(PORTABLE_HEADERS:%=/usr/include/%) $@

compile: $(LIBRARY_OBJECTS) $(CLI_OBJECTS)

# The main build's choices serve, since nothing is linked.
$(CROSS_TARGETS:%=cross-%): cross-%: shaders | $(CROSS)/include
	@mkdir -p $(CROSS)/$*
	@cp -p $(BUILD)/config.mk $(CROSS)/$*
	+@$(MAKE) --no-print-directory --old-file=$(CROSS)/$*/config.mk BUILD=$(CROSS)/$* MAIN_BUILD=$(BUILD) \
		CC='$(CLANG) --target=$*' CFLAGS=-Werror \
		CPPFLAGS='-nostdlibinc -isystem $(C_HEADERS_$*) -isystem $(CROSS)/include' compile

# For this target Clang takes MSVC's dialect, and does not define __GNUC__.
cross-msvc: | $(CROSS)/include
	$(call show,CC,the public headers for MSVC) for language in 'c -std=c11' 'c++ -std=c++14'; do \
		$(CLANG) --target=x86_64-pc-windows-msvc -x $$language -ffreestanding -fsyntax-only \
			-pedantic -Wall -Wextra -Werror -Iruntime -isystem $(CROSS)/include \
			-include kernels/millrace_kernels.h -include runtime/millrace_vulkan.h /dev/null || exit; \
	done

run-cross: $(CROSS_TARGETS:%=cross-%) cross-msvc
