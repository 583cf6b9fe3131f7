"""The compiled faces of the kernels: plans to frames, and frames to plans."""
