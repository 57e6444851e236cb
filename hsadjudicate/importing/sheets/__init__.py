"""Reads the sheets that annotators send back."""
