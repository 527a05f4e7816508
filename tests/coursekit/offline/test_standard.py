"""LangChain's own suites for a chat model. They need the `standard` extra."""

import pytest

from coursekit.offline.model import OfflineModel

unit = pytest.importorskip("langchain_tests.unit_tests")
integration = pytest.importorskip("langchain_tests.integration_tests")


class Offline:
    chat_model_class = OfflineModel
    # Its answers always carry the name of the simulation, whatever model was asked for.
    supports_model_override = False


class TestUnit(Offline, unit.ChatModelUnitTests):
    pass


class TestIntegration(Offline, integration.ChatModelIntegrationTests):
    pass
