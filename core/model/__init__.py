"""A `Model` is one program together with its problem. Screens, reports and exports all read it."""
