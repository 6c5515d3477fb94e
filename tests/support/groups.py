"""These values describe the table that the `grouped_table` fixture gives."""

TOPS = {"control": 160.0, "=treated*": 210.0, 'a "b", c': 120.0}
MODEL = "Vm*conc/(K + conc)"
