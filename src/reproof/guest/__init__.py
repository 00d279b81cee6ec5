"""What runs inside a repro's environment: Python 3.6 and up, the standard library and pytest only."""

from reproof.guest.report import requested_checkout, requested_device, simulating

__all__ = ["requested_checkout", "requested_device", "simulating"]
