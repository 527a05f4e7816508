"""The machinery under and over the lesson's examples. See docs/development.md."""

__version__ = "5.0.0"
