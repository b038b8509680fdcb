"""The checks of the course itself. They are not handed out."""
