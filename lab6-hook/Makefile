# `make grade` here is `make grade LAB=6` at the top.
LAB := 6
include ../grading/stage.mk
