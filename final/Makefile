# `make grade` here is `make grade LAB=final` at the top.
LAB := final
include ../grading/stage.mk
