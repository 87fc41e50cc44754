"""./dev wheel: packs a build, and the libraries that it needs, for pip.

Unlike the rest of tools/, this runs on the environment's Python.
"""
