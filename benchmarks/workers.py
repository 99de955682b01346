"""A process for each core."""

import multiprocessing
import os
from concurrent.futures import ProcessPoolExecutor


def workers():
    os.environ.update(OMP_NUM_THREADS="1", OPENBLAS_NUM_THREADS="1")
    return ProcessPoolExecutor(mp_context=multiprocessing.get_context("spawn"))
