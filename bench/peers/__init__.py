"""A module for each engine that runs in Python. What a module does on import isn't timed."""
