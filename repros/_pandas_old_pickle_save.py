"""Saves what pandas_old_pickle.py loads."""

import pandas as pd

scores = pd.DataFrame({"epoch": [1, 2], "loss": [0.75, 0.5]})
scores.to_pickle("scores.pkl")
