"""The instructor's kit: handing out, collecting, and grading a class."""
