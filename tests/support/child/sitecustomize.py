"""With this folder on PYTHONPATH, a fine-tune's own process starts on the stand-in GPU."""

import sys

if "--multiprocessing-fork" in sys.orig_argv:
    from stand_in_gpu import StandInGpu

    gpu = StandInGpu().installed()
    gpu.__enter__()
