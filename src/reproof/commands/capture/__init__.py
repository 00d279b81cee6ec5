"""From a failing run of the user's own program to a small repro with synthetic inputs."""
