"""A small compiler from a subset of Python to machine code. It knows nothing of the console.

Numba cannot do this job: the translator needs each instruction's Python specialised to the
constants of one ROM, thousands of times over, and a start that takes milliseconds.
"""
