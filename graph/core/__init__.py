"""The vocabulary that every layer shares: names, periods, facts and results. Pure."""
