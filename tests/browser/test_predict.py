"""The Predict page gives the model and the predictions of the Python API."""

import pytest

import gazedash
from gazedash.export import to_csv

pytestmark = pytest.mark.slow


def test_fit_download_upload_and_predict(dashboard, server, study_directories, tmp_path):
    page = dashboard.open(server, "predict", study="test", window_end_ms=6000).page
    with page.expect_download(timeout=120_000) as download:
        page.get_by_role("button", name="Fit and download").click()
    download.value.save_as(model_file := tmp_path / download.value.suggested_filename)
    study = gazedash.load_study(study_directories["test"], warn=False)
    expected = gazedash.fit_model(study, "score", window_end_ms=6000)
    assert expected.metadata.verdict_text in page.inner_text("#predict-fit-result")

    upload = page.locator("#predict-upload input")
    upload.set_input_files(study_directories["test"] / "trials.csv")
    assert "trials.csv is not a gazedash model" in page.get_by_role("alert").inner_text()

    upload.set_input_files(model_file)
    with page.expect_download() as download:
        page.get_by_role("button", name="CSV").click()
    assert download.value.path().read_bytes().decode() == to_csv(expected.predict(study), study)
    assert "fitted on simulated data" in page.inner_text("#predict-upload-result")
    assert page.locator("#predict-predictions tbody tr").count() == len(study.participant_ids)
    page.wait_for_selector("#predict-predictions .errorbar", state="attached")
    page.screenshot(path=tmp_path / "predict.png")
