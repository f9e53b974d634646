"""A recipe run as a user's script would run it: from_python.py flow|library RECIPE INPUT OUTPUT FORMAT."""

import sys


def by_flow(recipe: str, path: str, output: str, output_format: str) -> None:
    from curator_core.flows import curate

    curate(recipe, path, output, format=output_format)


def by_library(recipe: str, path: str, output: str, output_format: str) -> None:
    from curator_core import Sequential
    from curator_core.datasets import DocumentDataset
    from curator_core.recipe.loading import load_recipe

    readers = {"parquet": DocumentDataset.read_parquet, "csv": DocumentDataset.read_csv}
    dataset = Sequential(load_recipe(recipe).modules)(
        readers.get(path.rpartition(".")[2], DocumentDataset.read_json)(path)
    )
    if output_format == "parquet":
        dataset.to_parquet(output)
    else:
        dataset.to_json(output, compression={"jsonl": None, "jsonl.gz": "gzip", "jsonl.zst": "zstd"}[output_format])


if __name__ == "__main__":
    {"flow": by_flow, "library": by_library}[sys.argv[1]](*sys.argv[2:])
