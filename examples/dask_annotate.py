"""Annotates every file of a corpus on a local Dask cluster.

    python examples/dask_annotate.py MODEL INPUT_FOLDER OUTPUT_FOLDER [--workers N]

The model is sent to each worker once. Each output appears only when it is whole, so a broken file
stops nothing else and leaves nothing behind.
"""

import argparse
import sys
from pathlib import Path

from dask.distributed import Client, LocalCluster, as_completed

import arcwise
from arcwise import models


def annotate(model: models.Model, source: Path, target: Path) -> str | None:
    """None, or what is wrong with the file."""
    arcwise.set_num_threads(1)  # Dask's workers are the parallelism here.
    try:
        target.parent.mkdir(parents=True, exist_ok=True)
        model.predict_file(source, target)
    except (ValueError, OSError) as error:
        return str(error)
    return None


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    for name in "model", "source", "target":
        parser.add_argument(name, type=lambda path: Path(path).resolve())
    parser.add_argument("--pattern", default="*.conllu*", help="default: %(default)s")
    parser.add_argument("--workers", type=int, default=arcwise.get_num_threads())
    given = parser.parse_args()
    if given.target.is_relative_to(given.source):
        parser.error("the output folder must lie outside the input folder")
    files = sorted(path for path in given.source.rglob(given.pattern) if path.is_file())
    if not files:
        parser.error(f"{given.source} has no file that matches {given.pattern}")
    model, failures = models.load(given.model), 0

    # Whoever reaches a Dask scheduler can run code on it, so everything listens on loopback.
    cluster = LocalCluster(
        n_workers=given.workers,
        threads_per_worker=1,
        host="127.0.0.1",
        dashboard_address=None,
        scheduler_kwargs={"dashboard_address": "127.0.0.1:0", "dashboard": False},
    )
    with cluster, Client(cluster) as client:
        shared = client.scatter(model, broadcast=True, hash=False)
        jobs = [
            client.submit(annotate, shared, path, given.target / path.relative_to(given.source))
            for path in files
        ]
        for _, fault in as_completed(jobs, with_results=True):
            if fault:
                failures += 1
                print(fault, file=sys.stderr)
    print(f"annotated {len(files) - failures} of {len(files)} files")
    return 1 if failures else 0


if __name__ == "__main__":
    sys.exit(main())
