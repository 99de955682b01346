"""A process for each core."""

import loky


def workers():
    return loky.ProcessPoolExecutor(env={"OMP_NUM_THREADS": "1", "OPENBLAS_NUM_THREADS": "1"})
