"""`reproof fuzz`. The campaign itself runs in `guest.fuzzing`."""
