"""The console, a file for each chip, in the Python that `compiler/language.py` describes.

The target is ale-py rather than the real machine. Where the two differ, a comment says what ale-py
was measured to do, and `tests/atari2600/test_hardware.py` repeats the measurement.
"""
