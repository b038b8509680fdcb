"""The front end of Weft's graders. It runs from the top of a checkout, started by make."""
