"""The outcome of a replay."""

from gitaudit.record import Replay

__all__ = ["Replay"]
