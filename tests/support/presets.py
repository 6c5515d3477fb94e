"""These options run small versions of the presets."""

LINEAR = ["--preset", "degree13", "--runs", "3", "--seed", "5", "--set", "population=60"]
CARTESIAN = ["--preset", "clegg-septic", "--runs", "6", "--seed", "5"]
FIT = ["--preset", "keijzer-4", "--runs", "2", "--seed", "5", "--set", "brood=4"]
SWEEP = [
    *LINEAR,
    "--preset=degree13-gammas",
    "--set=sweep.target=degree5,signed9",
    "--runs=7",
    "--generations=6",
]
MIXED = ["--preset=linear-vs-cartesian", "--runs=4", "--seed=1", "--set=target=septic"]
MIXED += ["--set=linear.population=200", "--set=linear-soft.population=200"]
