"""What ./dev does.

All but wheel/ and rattler_install.py run on Python 3.9 or later, with the standard library alone.
"""
