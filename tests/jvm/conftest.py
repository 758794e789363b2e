"""These tests need a process of their own, since a process has one Spark, and theirs lacks Hudi.

PARKA_SPARK chooses its release.
"""

import os

import pytest

from tools.java_hudi import start_spark, with_parka_jar


@pytest.fixture(scope="session")
def release():
    return os.environ.get("PARKA_SPARK", "3.5")


@pytest.fixture(scope="session")
def spark(tmp_path_factory, release):
    scratch, settings = tmp_path_factory.mktemp("spark"), with_parka_jar(release)
    session = start_spark(scratch, "2g", 2, 2, None, more_settings=settings, release=release)
    yield session
    session.stop()
