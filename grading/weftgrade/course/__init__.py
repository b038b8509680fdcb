"""The course as its files define it: stages, tasks, skeletons and questions."""
