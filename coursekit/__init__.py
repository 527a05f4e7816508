"""The machinery under and over the lesson's examples. See docs/development.md."""
