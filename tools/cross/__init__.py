"""What the cross targets need: their compilers and libraries, and the means to run them here."""
