"""A slow, obvious cross-validation that refits every subset. It shares no code with foldwise, so it can judge it."""

from tests.refit.loop import Refit, refit

__all__ = ["Refit", "refit"]
