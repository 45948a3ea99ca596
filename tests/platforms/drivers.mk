# `make test-drivers`: the library on other drivers. It runs the C suite on those that need no GPU,
# and has the compilers of real GPUs compile the built-in kernels.
SWIFTSHADER_TESTS ?=
LAVAPIPE_TESTS ?=
# Chips of drivers/compile_kernels.py. Those of Arm, adreno660 and pi4, are left out unless they are
# asked for: they compile under qemu, at several seconds a pipeline.
CHIPS ?= navi31 navi21 renoir polaris10 tgl dg2
ARM_CHIPS ?=
# Each shape of drivers/sweep.c takes one in so many of its layouts; 1 takes them all.
SWEEP_STRIDE ?= 7
# Narrows the sweep, as in --families gemm sort --dtypes f32.
SWEEP_OPTIONS ?=

.PHONY: run-swiftshader run-compilers

DRIVERS = $(BUILD)/drivers
from_debian = $(QUIET)DEBIAN_CACHE=$(BUILD)/debian tools/cross/debian

# ---- Drivers that run kernels ----------------------------------------------------------------------

$(DRIVERS)/swiftshader:
	$(from_debian) bookworm amd64 alone $@ chromium-common

LAVAPIPE_DRIVER = $(firstword $(wildcard /usr/share/vulkan/icd.d/lvp_icd.*json) lvp_icd.json)
on_driver = VK_DRIVER_FILES=$(abspath $(1)) MILLRACE_DEVICE=0

# It is slow to open a device and to run barriers, so a test gets longer than usual.
SWIFTSHADER_PART = 'The library on SwiftShader' \
	'$(call on_driver,$(DRIVERS)/swiftshader/usr/lib/chromium/vk_swiftshader_icd.json) \
		MILLRACE_TEST_TIMEOUT=$(or $(MILLRACE_TEST_TIMEOUT),900) $(BUILD)/millrace-tests $(SWIFTSHADER_TESTS)'

# $(1) is the size of a subgroup, and $(2) the bits of so many floats. The size of a subgroup
# matters only to shaders, which are the same on both paths.
lavapipe_part = 'The library on lavapipe with subgroups of $(1)' \
	'$(call on_driver,$(LAVAPIPE_DRIVER)) LP_NATIVE_VECTOR_WIDTH=$(2) MILLRACE_TEST_PATH=default \
		$(BUILD)/millrace-tests $(LAVAPIPE_TESTS)'

# ---- Compilers of real GPUs ------------------------------------------------------------------------

$(DRIVERS)/mesa-amd64:
	$(from_debian) trixie amd64 tree $@ mesa-vulkan-drivers mesa-drm-shim

$(DRIVERS)/mesa-arm64:
	$(from_debian) trixie arm64 tree $@ mesa-vulkan-drivers mesa-drm-shim libuv1-dev libmd-dev \
		libshaderc-dev

$(DRIVERS)/libintel_noop_drm_shim.so: tests/platforms/drivers/build_intel_shim
	$(from_debian) bookworm amd64 source $(DRIVERS)/sources mesa
	$(from_debian) bookworm amd64 alone $(DRIVERS)/libdrm libdrm-dev
	$(call show,CC,$@) CC='$(CC)' $< $(DRIVERS)/sources/mesa $(DRIVERS)/libdrm $@
	$(QUIET)rm -rf $(DRIVERS)/sources $(DRIVERS)/libdrm

SWEEP_OBJECTS = $(LIBRARY_OBJECTS) \
	$(addprefix $(BUILD)/objects/tests/platforms/drivers/,sweep.o sweep_views.o compiler_only.o)
SWEEP_WRAPS = -Wl,--wrap=millrace_kernel_shared,--wrap=uv_dlsym

$(DRIVERS)/sweep-amd64: $(SWEEP_OBJECTS)
	@mkdir -p $(@D)
	$(call show,LINK,$@) $(LINK) $(SWEEP_WRAPS) $^ $(call dependencies,$(BUILD),$(abspath $(BUILD))) -o $@

# Debian has the drivers of Adreno and the Raspberry Pi only for Arm.
SWEEP_ARM_CC = aarch64-linux-gnu-gcc

# The native object stands for the file and all that it includes.
$(DRIVERS)/arm64/%.o: %.c $(BUILD)/objects/%.o
	@mkdir -p $(@D)
	$(call show,CC,$< for Arm) $(SWEEP_ARM_CC) $(PROJECT_CFLAGS) -c $< -o $@

$(DRIVERS)/sweep-arm64: $(SWEEP_OBJECTS:$(BUILD)/objects/%=$(DRIVERS)/arm64/%) | $(DRIVERS)/mesa-arm64
	$(call show,LINK,$@) $(SWEEP_ARM_CC) $(SWEEP_WRAPS),--allow-shlib-undefined $^ \
		$(patsubst %,$(DRIVERS)/mesa-arm64/usr/lib/aarch64-linux-gnu/lib%.so,shaderc uv md) \
		-lm -pthread -o $@

$(DRIVERS)/libv3d_multisync.so: tests/platforms/drivers/v3d_multisync.c
	@mkdir -p $(@D)
	$(call show,CC,$< for Arm) $(SWEEP_ARM_CC) $(PROJECT_CFLAGS) -shared $< -o $@

COMPILERS_NEED = $(if $(CHIPS),$(addprefix $(DRIVERS)/,sweep-amd64 mesa-amd64 libintel_noop_drm_shim.so)) \
	$(if $(ARM_CHIPS),$(addprefix $(DRIVERS)/,sweep-arm64 libv3d_multisync.so))
COMPILERS_PARTS = $(foreach chip,$(CHIPS) $(ARM_CHIPS),'The kernels compiled for $(chip)' \
	'$(PYTHON) -B tests/platforms/drivers/compile_kernels.py $(DRIVERS) $(chip) --stride $(SWEEP_STRIDE) \
		$(SWEEP_OPTIONS)')

# ---- The goals -------------------------------------------------------------------------------------

run-swiftshader: $(BUILD)/millrace-tests $(DRIVERS)/swiftshader
	$(run_parts) $(SWIFTSHADER_PART)

run-compilers: $(COMPILERS_NEED)
	$(run_parts) $(COMPILERS_PARTS)

run-test-drivers: $(BUILD)/millrace-tests $(DRIVERS)/swiftshader $(COMPILERS_NEED)
	$(run_parts) $(SWIFTSHADER_PART) $(call lavapipe_part,4,128) $(call lavapipe_part,16,512) \
		$(COMPILERS_PARTS)
