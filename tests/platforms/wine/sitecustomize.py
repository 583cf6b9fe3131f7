"""Windows' clock ticks 64 times a second, and Wine's far more often.

Dask waits until it reads the same time five times in a row, which under Wine would be for ever.
"""

import time

fine_time = time.time
time.time = lambda: int(fine_time() * 64) / 64
