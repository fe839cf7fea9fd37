import pytest


@pytest.fixture(autouse=True)
def plain_children(monkeypatch):
    """Compilers, the JVM and browsers must not inherit the sanitized build's runtime."""
    monkeypatch.delenv("LD_PRELOAD", raising=False)
