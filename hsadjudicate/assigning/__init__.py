"""Handing posts out to annotators."""
