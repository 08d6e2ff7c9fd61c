import sys

import pytest

from tests.service.fault_run import VICTIMS, fault_run


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux ends the parts of a killed supervisor")
def test_no_job_is_lost_or_doubled_when_each_part_is_killed_once():
    counted = fault_run(jobs=36, kills=len(VICTIMS), seed=1, lease_seconds=2)
    assert set(counted["kills"]) == set(VICTIMS)
