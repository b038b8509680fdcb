"""Telling a test that will never finish from one that is slow."""
