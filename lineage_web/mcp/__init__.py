"""`walkback mcp`: the product's questions as tools for an agent."""
