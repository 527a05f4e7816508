"""The machinery under and over the lesson's examples. See docs/development.md."""

__version__ = "4.0.0"
