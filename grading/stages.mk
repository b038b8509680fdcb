# Which files make up a stage. All paths are relative to the top of the checkout.

# Listed, so that a student's backup of a lab is not taken for one.
WEFT_STAGES ?= lab1-thread lab2-fiber lab3-scheduler lab4-timer lab5-iomanager lab6-hook final
STAGES := $(patsubst %/include,%,$(wildcard $(WEFT_STAGES:=/include)))
LABS := $(foreach s,$(STAGES),$(patsubst lab%,%,$(firstword $(subst -, ,$s))))

# $(call stage_of,3) is lab3-scheduler; a folder's name stands for itself.
stage_of = $(filter lab$1-% $1,$(STAGES))

# $(call stages_through,STAGE): that stage and those before it, in order.
stages_through = $(strip $(call words_through,$1,$(STAGES)))
words_through = $(if $2,$(firstword $2) \
    $(if $(filter $1,$(firstword $2)),,$(call words_through,$1,$(wordlist 2,99,$2))))

# $(call stage_includes,STAGE): includes point backwards only.
stage_includes = $(foreach s,$(call stages_through,$1),-I$s/include -I$s/given)

# $(call files,DIR,PATTERN), without names that make or the shell would take apart.
unsafe_characters := ' " ` $$ \ ( ) ; : & | < > * ? [ ] % = \#
is_unsafe = $(strip $(foreach c,$(unsafe_characters),$(findstring $c,$1)))
files = $(foreach f,$(sort $(filter $1/%$(suffix $2),$(wildcard $1/$2))), \
    $(if $(call is_unsafe,$f),,$(wildcard $f)))

# $(call added_among,SOURCES): those in a skeleton/ that were not handed out with it.
added_among = $(strip $(foreach f,$1,$(if $(findstring /skeleton/,$f), \
    $(if $(findstring "$(notdir $f)",$(file <$(dir $f)../.skeleton.json)),,$f))))

# $(call stage_sources,STAGE,TREE): one stage's share of the library, without the two things of
# which a program links exactly one: a context back end and a defaults.c.
stage_sources = $(filter-out $1/given/defaults.c $1/given/context_%.S \
        $1/$2/context_ucontext.c $1/$2/test_%.c, \
    $(call files,$1/given,*.c) $(call files,$1/given,*/*.c) $(call files,$1/given,*.S) \
    $(call files,$1/$2,*.c))

STAGES_WITH_REFERENCE := $(patsubst %/solution,%,$(wildcard $(STAGES:=/solution)))

# $(call tree_of,EARLIER,STAGE,TREE): the tree that supplies EARLIER when STAGE is built from TREE.
# The grader lists in STAND_INS the labs whose reference replaces the student's.
tree_of = $(if $(filter-out $2,$(filter $1,$(STAND_INS) \
    $(if $(filter solution,$(BASE)),$(STAGES_WITH_REFERENCE)))),solution,$3)

ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))
CONTEXT_STAGE := $(firstword $(subst /, ,$(wildcard $(STAGES:=/given/context_*.S))))
CONTEXT_ASSEMBLY := $(wildcard $(CONTEXT_STAGE)/given/context_$(ARCH).S)

# $(call stage_contexts,STAGE): the back ends that a stage is tested on; its demo uses the first.
stage_contexts = $(if $(filter $(CONTEXT_STAGE),$(call stages_through,$1)),$(or $(CONTEXT),$(strip \
    $(if $(CONTEXT_ASSEMBLY),$(if $(filter $(CONTEXT_STAGE),$1),ucontext) assembly,ucontext))))

context_source = $(foreach c,$(firstword $(call stage_contexts,$1)),$(if $(filter assembly,$c), \
    $(CONTEXT_ASSEMBLY), \
    $(wildcard $(CONTEXT_STAGE)/$(call tree_of,$(CONTEXT_STAGE),$1,$2)/context_ucontext.c)))

# $(call library_sources,STAGE,TREE): the whole library as it stands at the end of STAGE.
# LEFT_OUT lists the backup copies and scratch programs that strays.sh has found.
library_sources = $(filter-out $(LEFT_OUT), \
    $(foreach s,$(call stages_through,$1),$(call stage_sources,$s,$(call tree_of,$s,$1,$2))) \
    $(call context_source,$1,$2) \
    $(lastword $(wildcard $(addsuffix /given/defaults.c,$(call stages_through,$1)))))
