"""`new --run`: settles by experiment what reading a report cannot. `settling.py` has the order of the tries."""
