"""These modules look inside one program: its listing, its steps, its graph and its spikes."""
