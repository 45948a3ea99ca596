BUILD ?= build
CFLAGS ?= -O2 -g
GLSLC ?= glslc

PROJECT_CFLAGS = -std=c11 -D_GNU_SOURCE -Wall -Wextra -pthread -fPIC -fvisibility=hidden \
	-I. -Iruntime -I$(BUILD)/spirv
SHADERC_LIBS = -Wl,--start-group -l:libshaderc_combined.a -lglslang -lMachineIndependent \
	-lGenericCodeGen -lOSDependent -lOGLCompiler -lHLSL -lSPIRV -lSPIRV-Tools-opt -lSPIRV-Tools \
	-Wl,--end-group -lstdc++
LIBRARY_LIBS = $(SHADERC_LIBS) -luv -ldl -lm -pthread

sources = $(sort $(shell find $(1) -name '*.c' 2>/dev/null))
objects = $(patsubst %.c,$(BUILD)/objects/%.o,$(call sources,$(1)))
LIBRARY_OBJECTS := $(call objects,runtime streams)
CLI_OBJECTS := $(call objects,tools/cli)
TEST_OBJECTS := $(call objects,tests/support tests/runtime tests/streams)
EMBEDDED := $(patsubst %.comp,$(BUILD)/spirv/%.inc,$(wildcard streams/*.comp))

# The tests stand between the library and the Vulkan loader by wrapping dlsym and dlopen.
TEST_WRAPS = $(if $(wildcard tests/support/spy.c),-Xlinker --wrap=dlsym -Xlinker --wrap=dlopen)

all: $(BUILD)/libmillrace.so $(BUILD)/millrace

$(BUILD)/spirv/%.inc: %.comp
	@mkdir -p $(@D)
	$(GLSLC) -O --target-env=vulkan1.2 -mfmt=c $< -o $@

$(BUILD)/objects/%.o: %.c | $(EMBEDDED)
	@mkdir -p $(@D)
	$(CC) $(PROJECT_CFLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c $< -o $@

$(BUILD)/libmillrace.so: $(LIBRARY_OBJECTS)
	$(CC) -shared $(CFLAGS) $(LDFLAGS) -Wl,--exclude-libs,ALL,-z,nodelete,-z,defs $^ $(LIBRARY_LIBS) -o $@

$(BUILD)/millrace: $(CLI_OBJECTS) $(BUILD)/libmillrace.so
	$(CC) $(CFLAGS) $(LDFLAGS) $(CLI_OBJECTS) -L$(BUILD) -lmillrace -Wl,-rpath,'$$ORIGIN' \
		-lcjson -lSPIRV-Tools -lstdc++ -luv -lm -o $@

$(BUILD)/millrace-tests: $(TEST_OBJECTS) $(LIBRARY_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) $(TEST_WRAPS) $^ $(LIBRARY_LIBS) $(shell pkg-config --libs check) -o $@

.SECONDARY:
-include $(shell find $(BUILD)/objects -name '*.d' 2>/dev/null)
