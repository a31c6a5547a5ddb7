"""Collects each benchmark's figure, and prints them together at the end."""

import pytest

_FIGURES: list[str] = []


@pytest.fixture
def report():
    return _FIGURES.append


def pytest_terminal_summary(terminalreporter):
    terminalreporter.section("figures")
    for line in _FIGURES:
        terminalreporter.write_line(line)
