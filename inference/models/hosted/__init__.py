"""Hosted chat models: OpenAI, servers that speak its protocol, and Gemini."""
