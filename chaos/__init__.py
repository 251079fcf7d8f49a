"""Runs Countersign under faults, and judges it by what outside servers received. See docs/explanation/chaos.md."""
