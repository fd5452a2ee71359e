import pytest


@pytest.fixture(autouse=True)
def own_folders(tmp_path, monkeypatch):
    """The kernel is this Python's own, whatever kernels and settings the user has."""
    for name in ("IPYTHONDIR", "JUPYTER_DATA_DIR", "JUPYTER_CONFIG_DIR"):
        monkeypatch.setenv(name, str(tmp_path / ".jupyter"))
    monkeypatch.chdir(tmp_path)


def pytest_unconfigure(config):
    """The last line, as .ci/run reads it."""
    counts = {kind: len(reports) for kind, reports in config.pluginmanager.get_plugin("terminalreporter").stats.items()}
    failed = counts.get("failed", 0) + counts.get("error", 0)
    print(f"{counts.get('passed', 0)} passed, {failed} failed, {counts.get('skipped', 0)} skipped")
