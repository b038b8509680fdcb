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

# A file with a name such as context_x86_64.S is only for that CPU.
CPUS := x86_64 aarch64
ARCH := $(firstword $(subst -, ,$(shell $(CC) -dumpmachine 2>/dev/null)))
files_for = $(foreach cpu,$1,%_$(cpu).c %_$(cpu).S)
for_this_cpu = $(filter-out $(call files_for,$(filter-out $(ARCH),$(CPUS))),$1)

# $(call sources_in,DIR): its C and assembly files.
sources_in = $(call for_this_cpu,$(call files,$1,*.c) $(call files,$1,*.S))

# The stage that has the context switch. Its files for one CPU are the assembly back end.
CONTEXT_STAGE := $(firstword $(subst /, ,$(wildcard $(STAGES:=/given/context*))))
CONTEXTS := ucontext $(if $(filter $(CPUS),$(ARCH)),assembly)
back_end_ucontext := $(CONTEXT_STAGE)/%/context_ucontext.c
back_end_assembly := $(addprefix $(CONTEXT_STAGE)/,$(call files_for,$(ARCH)))

# $(call stage_contexts,STAGE): the back ends that a stage is tested on.
stage_contexts = $(if $(filter $(CONTEXT_STAGE),$(call stages_through,$1)), \
    $(if $(filter $(CONTEXT_STAGE),$1),$(CONTEXTS),$(lastword $(CONTEXTS))))

# $(call other_back_ends,STAGE): the files that the stage's programs are linked without.
other_back_ends = $(foreach c,$(filter-out \
    $(or $(CONTEXT),$(firstword $(call stage_contexts,$1))),$(CONTEXTS)),$(back_end_$c))

# Given files of which a program links only the latest, as it does defaults.c.
POLICIES := policy.c hook_policy.c

# $(call stage_sources,STAGE,TREE): one stage's share of the library, with every back end.
stage_sources = $(filter-out $1/given/defaults.c $(addprefix $1/given/%,$(POLICIES)) $1/$2/test_%.c, \
    $(call sources_in,$1/given) $(call files,$1/given,*/*.c) $(call sources_in,$1/$2))

STAGES_WITH_REFERENCE := $(patsubst %/solution,%,$(wildcard $(STAGES:=/solution)))

# $(call tree_of,EARLIER,STAGE,TREE): the tree that supplies EARLIER when STAGE is built from TREE.
# The grader lists in STAND_INS the labs whose reference replaces the student's.
tree_of = $(if $(filter-out $2,$(filter $1,$(STAND_INS) \
    $(if $(filter solution,$(BASE)),$(STAGES_WITH_REFERENCE)))),solution,$3)

# $(call latest,NAME,STAGES): the last given file of that name.
latest = $(lastword $(foreach s,$2,$(wildcard $s/given/$1 $s/given/*/$1)))

# WEFT_POLICY=tuned links the later stages too, to try an earlier one's tests on libweft's policy.
linked_stages = $(if $(filter tuned,$(WEFT_POLICY)),$(STAGES),$(call stages_through,$1))

# $(call library_sources,STAGE,TREE): the whole library as it stands at the end of STAGE.
# LEFT_OUT lists the backup copies and scratch programs that strays.sh has found.
library_sources = $(filter-out $(LEFT_OUT) $(call other_back_ends,$1), \
    $(foreach s,$(call linked_stages,$1),$(call stage_sources,$s,$(call tree_of,$s,$1,$2))) \
    $(foreach name,$(POLICIES),$(call latest,$(name),$(call linked_stages,$1))) \
    $(call latest,defaults.c,$(call stages_through,$1)))
