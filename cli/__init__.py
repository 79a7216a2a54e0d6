"""Argument parsing, printed tables and progress bars."""
