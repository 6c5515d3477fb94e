"""The kinds of noise that rows can have, and the losses that measure an error."""
