"""The same jobs give the same rows with Hudi's jar and with Parka's."""

import json
import os
import subprocess
import sys
from pathlib import Path

import pytest
import spark_jobs
from harness import ROOT

# What Java Hudi answered. spark_jobs.py writes it.
RECORDED = json.loads(Path(__file__).with_name("hudi_answers.json").read_text())


@pytest.mark.parametrize("name", spark_jobs.JOBS)
def test_a_job_gives_hudis_rows(spark, tmp_path, name):
    assert spark_jobs.answers_of(name, spark, tmp_path) == RECORDED[name]


@pytest.mark.long
def test_hudis_jar_gives_the_recorded_rows(tmp_path, release):
    command = [sys.executable, spark_jobs.__file__, release, tmp_path / "answers.json"]
    subprocess.run(command, check=True, env=os.environ | {"PYTHONPATH": str(ROOT)})
    assert json.loads((tmp_path / "answers.json").read_text()) == RECORDED
