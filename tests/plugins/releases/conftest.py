import pytest

from support.releases import Project


@pytest.fixture
def project(workspace):
    return Project(workspace)
