# `make test-windows` builds for Windows with mingw-w64, and runs the tests under Wine.
# specs/internals/testing.md describes its variables.
WINDOWS_GLSL ?= $(GLSL)
WINDOWS_CFLAGS ?= $(filter-out -g,$(CFLAGS))
WINDOWS_TESTS ?=
WINDOWS_PYTHON_TESTS ?= tests/platforms/windows

MINGW = x86_64-w64-mingw32
WINDOWS_BUILD = $(BUILD)/windows
WINDOWS_PREFIX = $(BUILD)/windows-prefix
with_wine = tests/platforms/windows/with_wine $(BUILD)/wine

.PHONY: windows-build

$(WINDOWS_PREFIX)/has-libraries: tools/cross/windows
	$(QUIET)tools/cross/windows $(@D)
	$(QUIET)touch $@

# It takes so long that a change to the script does not repeat it.
$(WINDOWS_PREFIX)/has-shaderc: | $(WINDOWS_PREFIX)/has-libraries
	$(QUIET)tools/cross/windows --shaderc $(@D)
	$(QUIET)touch $@

$(BUILD)/wine/has-booted:
	$(call show,WINEBOOT,$(@D)) $(with_wine) touch $@

# Most of the time that windows.h takes to compile goes to the x86 intrinsics, which this macro
# keeps out.
windows-build: shaders $(MAIN_BUILD)/spirv/capability_names.inc $(WINDOWS_PREFIX)/has-libraries \
		$(if $(filter 0,$(WINDOWS_GLSL)),,$(WINDOWS_PREFIX)/has-shaderc)
	+@$(MAKE) --no-print-directory BUILD=$(WINDOWS_BUILD) MAIN_BUILD=$(MAIN_BUILD) \
		CC=$(MINGW)-gcc-posix GLSL=$(WINDOWS_GLSL) CFLAGS='$(WINDOWS_CFLAGS)' \
		CPPFLAGS='-I$(WINDOWS_PREFIX)/include -D_X86INTRIN_H_INCLUDED' LDFLAGS=-L$(WINDOWS_PREFIX)/lib \
		all $(WINDOWS_BUILD)/millrace-tests.exe

run-test-windows: all windows-build $(BUILD)/wine/has-booted
	$(QUIET)$(with_wine) $(PYTHON) -B tests/run_parts.py \
		'The library under Wine' 'wine $(WINDOWS_BUILD)/millrace-tests.exe $(WINDOWS_TESTS)' \
		'The DLL, the CLI and the examples under Wine' 'GLSLC=$(GLSLC) $(call python_tests,$(BUILD),$(WINDOWS_PYTHON_TESTS))'

# ---- Inside the build for Windows ----------------------------------------------------------------

ifeq ($(SYSTEM),windows)
MISSING_HEADERS = $(addprefix $(BUILD)/posix/,dlfcn.h poll.h sys/mman.h sys/resource.h sys/wait.h)
$(MISSING_HEADERS):
	@mkdir -p $(@D)
	@touch $@

$(TEST_OBJECTS): private PROJECT_CFLAGS += -I$(BUILD)/posix -include tests/support/posix_windows.h
$(TEST_OBJECTS): | $(MISSING_HEADERS)

# tests/support/child_windows.c needs the fixed address, and takes the place of Check's library.
TEST_RUNNER_LIBS = -Wl,--disable-dynamicbase -pthread
endif
