"""The engine. It never prints and knows nothing of terminals."""
