"""What is kept on disk, and private copies of it."""
