"""What can be searched along. Each file has one subclass of `Axis`."""
