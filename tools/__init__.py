"""What ./dev does. It runs on any Python 3.9 or later, with the standard library alone."""
