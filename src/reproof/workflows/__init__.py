"""One plain function for each question. They are the Python API, and they never print."""
