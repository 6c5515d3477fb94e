"""Real-valued Cartesian GP with crossover and a UMDA (Clegg 2008)."""
