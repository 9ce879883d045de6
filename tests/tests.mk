$(BUILD)/tests/gpu/%: tests/gpu/programs/%.cu tests/gpu/programs/check.h
	@mkdir -p $(@D)
	$(NVCC) -O2 $< -o $@ -lcuda
