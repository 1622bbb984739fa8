import sys
from types import SimpleNamespace

from isogloss import distributed


def test_peak_memory_on_windows_needs_no_resource_module(monkeypatch):
    process = SimpleNamespace(memory_info=lambda: SimpleNamespace(peak_wset=1_500_000_000))
    monkeypatch.setattr(distributed, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setitem(sys.modules, "resource", None)
    monkeypatch.setitem(sys.modules, "psutil", SimpleNamespace(Process=lambda: process))
    assert distributed.peak_memory_gb() == 1.5
