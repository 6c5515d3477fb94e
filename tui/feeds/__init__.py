"""The threads that work out what the screen shows, so that keys never wait for them."""
