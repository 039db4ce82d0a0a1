"""The LLM miner: free-form questions of all four families, checked and repaired before a person sees them."""
