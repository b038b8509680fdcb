# `make grade` here is `make grade LAB=4` at the top.
LAB := 4
include ../grading/stage.mk
