"""One function for each question: the Python API. A command is a file, or a folder that has a file of its name."""
