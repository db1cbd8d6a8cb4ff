import os

from hypothesis import settings

# The workers inherit this. They already fill the cores, and BLAS's idle threads would spin against them.
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=30)
settings.load_profile("seeded")
