"""What the harness and the guest tell each other, as typed values. Python 3.6 and up, the standard library only."""
