# `make run-profiles`: a sample of the C tests on the spy's profiles of MoltenVK, an AMD APU and the
# Raspberry Pi, which specs/internals/guarantees.md describes.
.PHONY: run-profiles

# Ordering, graphs, conditions, blocks, images, each kind of memory, imports, the memory limit and subgroup sizes.
PROFILE_RUNTIME_TESTS = model/random_programs_run_as_if_in_order:0 images/a_graph_moves_texels \
	backend/bytes_pass_through mapping/destroying_an_imported memory/threads_whose_live_buffers \
	features/every_subgroup_size conditions/built_in_kernels_run_in_a_section blocks/a_graph_keeps

# Between them, these reach every family of kernels in millrace_kernels.h, and each is quick to compile.
PROFILE_NUMERIC_TESTS = axpy/axpy_and_scale cast/cast_works_in_place map/map_broadcasts \
	reduce/ties_infinities scan/nan_and_infinities sort/sort_takes_any_size \
	histogram/values_on_the_edges transpose/elements_of_every_size matrix_vector/nan_and_infinity \
	gemm/nan_and_infinity rows/softmax_treats_infinities rows/a_norm_needs_no_weight \
	random/random_floats random/each_replay random/a_counter_on_the_device assign/assign_broadcasts \
	evaluate/a_reduction_of_no_elements evaluate/other_strides gather_scatter/every_update \
	select_search/select_packs select_search/search_counts sort_axis/keys_may_be \
	fft/a_broadcast_input solve/worked_examples spmv_dot/spmv_dot_gives

# $(1) is the profile, and $(2) the tests. The path is the one that a user of that device gets.
on_profile = 'MILLRACE_TEST_PROFILE=$(1) MILLRACE_TEST_PATH=default MILLRACE_TEST_SEEDS=1 $< $(2)'

# What sets the APU apart is its memory, so it runs no numeric tests.
run-profiles: $(BUILD)/millrace-tests
	$(run_parts) 'As MoltenVK' $(call on_profile,moltenvk,$(PROFILE_RUNTIME_TESTS) $(PROFILE_NUMERIC_TESTS)) \
		'As an AMD APU' $(call on_profile,apu,$(PROFILE_RUNTIME_TESTS)) \
		'As a Raspberry Pi' $(call on_profile,raspberry-pi,$(PROFILE_RUNTIME_TESTS) $(PROFILE_NUMERIC_TESTS))
