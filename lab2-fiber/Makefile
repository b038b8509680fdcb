# `make grade` here is `make grade LAB=2` at the top.
LAB := 2
include ../grading/stage.mk
