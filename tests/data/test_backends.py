import dask.dataframe as dd
import pandas as pd
import pytest

from curator_core.data.backends import backend_of


def test_pandas_frames_series_subclasses_and_dask_collections():
    class Mine(pd.DataFrame):
        pass

    frame = pd.DataFrame({"text": ["a"], "_meta": [1]})
    for value in frame, frame.text, Mine(frame), dd.from_pandas(frame), dd.from_pandas(frame).text:
        assert backend_of(value) == "pandas"


def test_cudf_is_known_by_its_module():
    assert backend_of(type("DataFrame", (), {"__module__": "cudf.core.dataframe"})()) == "cudf"


def test_anything_else_is_an_error():
    with pytest.raises(TypeError, match="got list"):
        backend_of(["a"])
