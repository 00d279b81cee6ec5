"""`triage`: from a report to all that can be found out about it, within a budget."""
