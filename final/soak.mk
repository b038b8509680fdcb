# `make soak`: see final/soak/main.c. It links the objects themselves, to make their calls fail.

SOAK := $(BUILD)/$(VARIANT)/soak
SOAK_WRAPPED := malloc calloc realloc aligned_alloc mmap madvise pthread_create weft__syscall
# For each explored test, which makes over a million. SECONDS= or SEED= asks for the random work alone.
SOAK_SCHEDULES := $(or $(SCHEDULES),$(if $(SECONDS)$(SEED),,9000))

.PHONY: soak soak-program
soak:
	@$(MAKE) $(PARALLEL) soak-program
	@$(SOAK) $(call quote,$(or $(SECONDS),30)) $(if $(SEED),$(call quote,$(SEED)))
	@$(if $(SOAK_SCHEDULES),$(MAKE) explore FROM=$(LIB_TREE) VARIANT=release \
	    SCHEDULES=$(call quote,$(SOAK_SCHEDULES)))

soak-program: $(call objects_of,$(call files,final/soak,*.c) $(LIB_SOURCES))
	$(Q)$(LINK) $^ $(SOAK_WRAPPED:%=-Wl,--wrap=%) -ldl $(LDLIBS) -o $(SOAK)
