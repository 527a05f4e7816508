"""The offline stand-in for a model. It answers from the request alone, by general rules."""

from coursekit.offline.model import OfflineModel, offline_model

__all__ = ["OfflineModel", "offline_model"]
