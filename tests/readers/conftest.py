import pytest

from tests.readers.exports import build_draft, write_files


@pytest.fixture(scope="module")
def read(tmp_path_factory):
    """Import one file, whose name gives the participant and not the format."""

    def read_content(content, **request):
        directory = write_files(tmp_path_factory.mktemp("export"), {"p1.dat": content})
        return build_draft(directory, directory / "p1.dat", **request)

    return read_content
