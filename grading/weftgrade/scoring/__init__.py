"""From the outcomes of tests to a stage's points."""
