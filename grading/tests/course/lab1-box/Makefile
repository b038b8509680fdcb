# `make grade` here is `make grade LAB=1` at the top.
LAB := 1
include ../grading/stage.mk
