"""A repro's file, header, lock and overrides, parsed once into values."""
