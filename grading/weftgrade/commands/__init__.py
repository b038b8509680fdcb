"""The goals that a student runs on their own work, a module for each."""
