import pytest

from coursekit.offline import values, words


@pytest.fixture(params=["with pymorphy3", "without it"])
def with_and_without_pymorphy(request, monkeypatch):
    def forget():
        for cached in (words.stem, words._parses, values.find_values):
            cached.cache_clear()

    if request.param == "without it":
        monkeypatch.setattr(words, "_analyzer", lambda: None)
    forget()
    yield
    forget()
