"""Runs small tasks through houston and through a plain tool loop, on one model. See docs/internals/eval.md."""
