"""Linear GP with soft assignment (McPhee and Poli 2008)."""
