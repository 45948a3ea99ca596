# Runs a sample of the tests on 64-bit Arm under qemu, with Debian's lavapipe for that machine.
.PHONY: run-test-arm
ARM = $(BUILD)/arm
ARM_ROOT = $(abspath $(ARM)/root)
ARM_PACKAGES = mesa-vulkan-drivers libvulkan-dev spirv-headers spirv-tools libuv1-dev \
	libmd-dev libcjson-dev libpng-dev librenderdoc-dev libshaderc-dev glslang-dev check libc6-dev
# Between them these use every part of the library. An emulated test takes ten times as long.
ARM_TESTS ?= runtime/base runtime/cache runtime/cuda_code runtime/shader/layouts streams/core/threads \
	streams/launcher/prepared streams/transfer/small_accesses streams/graph/graphs streams/sync/callbacks \
	cast/cast_works_in_place map/map_broadcasts rows/softmax_treats gemm/nan_and_infinity

# On Arm, Debian 12's lavapipe aborts in LLVM when it compiles a conversion of 16-bit floats.
ON_ARM = env QEMU_LD_PREFIX=$(ARM_ROOT) MILLRACE_VALIDATE=0 MILLRACE_TEST_PATH=default \
	MILLRACE_DISABLE=storageBuffer16BitAccess \
	VK_DRIVER_FILES=$(ARM_ROOT)/usr/share/vulkan/icd.d/lvp_icd.aarch64.json qemu-aarch64

$(ARM_ROOT):
	@tools/cross/debian bookworm arm64 tree $@ $(ARM_PACKAGES)

run-test-arm: shaders | $(ARM_ROOT)
	+@$(MAKE) --no-print-directory BUILD=$(ARM) MAIN_BUILD=$(BUILD) \
		CC='aarch64-linux-gnu-gcc --sysroot=$(ARM_ROOT)' all $(ARM)/millrace-tests
	$(run_parts) 'The library on Arm' '$(ON_ARM) $(ARM)/millrace-tests $(ARM_TESTS)'
