"""Simulated studies with planted, known answers."""
