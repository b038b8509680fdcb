# `make grade` here is `make grade LAB=5` at the top.
LAB := 5
include ../grading/stage.mk
