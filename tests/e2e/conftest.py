import pytest

pytest.register_assert_rewrite("harness")

from harness import Millrace  # noqa: E402


@pytest.fixture
def millrace(tmp_path):
    runner = Millrace(tmp_path)
    yield runner
    for job in runner.jobs:
        job.close()
