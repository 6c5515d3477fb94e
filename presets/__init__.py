"""The built-in presets, as commented TOML files."""
