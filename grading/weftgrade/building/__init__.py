"""From sources to a stage's test programs."""
