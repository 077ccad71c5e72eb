import pytest


def pytest_configure(config):
    config.addinivalue_line("markers", "vm: part of the short run on each test kernel")


@pytest.fixture(autouse=True)
def in_scratch_directory(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
