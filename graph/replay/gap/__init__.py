"""Why two numbers disagree: how their definitions differ, and how much each difference accounts for."""
