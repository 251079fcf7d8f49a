"""Pins, and what watches have already proposed: rows that both the shipped workflows and their pages use."""
