# `make grade` here is `make grade LAB=3` at the top.
LAB := 3
include ../grading/stage.mk
