"""What an experiment found. The screen, the JSON, the API and the exports all read it here."""
