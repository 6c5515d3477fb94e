"""This module runs the papers' systems in plain Python, a point and a program at a time."""

import math

POINTS = [-1 + 2 * i / 20 for i in range(21)]


def degree13(x):
    total = 0.0
    for _ in range(13):
        total = x * (1 + total)
    return total


def operate(sign, a, b, literal=False):
    if sign == "%":
        return a if (b if literal else abs(b)) < 1e-6 else a / b
    return {"+": a + b, "-": a - b, "*": a * b}[sign]


def run_linear(
    listing, x, gamma, blend="linear", window=3, division="absolute", register_start=0.0
):
    held = {f"R{n}": register_start for n in range(2, 7)} | {"R1": x}
    history = {name: [value] * (window - 1) for name, value in held.items()}
    held |= {"X": x, "-X": -x, "0": 0.0, "1": 1.0, "-1": -1.0}

    def write(name, new, gamma):
        old = held[name]
        if blend == "average":
            new, history[name] = sum([new, *history[name]]) / window, [new, *history[name][:-1]]
        elif blend == "saturating" and gamma < 1:
            new = old + (new - old) / (1 + (1 - gamma) * abs(new - old))
        held[name] = new if gamma == 1 else old if gamma == 0 else gamma * new + (1 - gamma) * old

    for line in listing:
        line, _, own = line.partition(" (γ ")
        gamma, words = float(own[:-1]) if own else gamma, line.removesuffix(" (H)").split()
        if words[0] == "Swap":
            first, second = held[words[1]], held[words[2]]
            write(words[1], second, gamma)
            write(words[2], first, gamma)
        elif line.endswith("(H)"):
            held[words[0]] = held[words[2]]
            history[words[0]] = [held[words[2]]] * (window - 1)
        elif len(words) == 5:
            write(words[0], operate(words[3], held["R1"], held["R2"], division == "literal"), gamma)
        else:
            write(words[0], held[words[2]], gamma)
    return held["R1"]


def linear_error(listing, gamma, **variant):
    error = 0.0
    for x in POINTS:
        error += abs(run_linear(listing, x, gamma, **variant) - degree13(x))
    return math.inf if math.isnan(error) else error


def run_cartesian(listing, x, gamma):
    held, before = {"x": x, "1": 1.0}, x
    for line in listing[:-1]:
        name, _, a, sign, b = line.split()
        new = operate(sign, held[a], held[b])
        held[name] = before = new if gamma == 1 else gamma * new + (1 - gamma) * before
    return held[listing[-1].split()[-1]]


class SplitMix:
    def __init__(self, state):
        self.state = state

    def bits(self):
        z = self.state = (self.state + 0x9E3779B97F4A7C15) % 2**64
        z = (z ^ z >> 30) * 0xBF58476D1CE4E5B9 % 2**64
        z = (z ^ z >> 27) * 0x94D049BB133111EB % 2**64
        return z ^ z >> 31

    def below(self, count):
        return (self.bits() >> 32) * count >> 32

    def uniform(self):
        return (self.bits() >> 11) / 2**53


def evolve_linear(random, instructions, gamma, size, generations, longest):
    """Steady-state GP, one offspring at a time. Yields the population's errors and lengths."""

    def fresh(count):
        return [instructions[random.below(len(instructions))] for _ in range(count)]

    def tournament(pick):
        return pick([random.below(size), random.below(size)], key=lambda i: errors[i])

    def breed():
        first = population[tournament(min)]
        if random.uniform() < 0.9:
            second = population[tournament(min)]
            if random.uniform() < 0.5:
                places = min(len(first), len(second)) + 1
                a, b = sorted([random.below(places), random.below(places)])
                return first[:a] + second[a:b] + first[b:]
            return first[: random.below(len(first))] + second[random.below(len(second)) :]
        if random.uniform() < 0.5:
            return [fresh(1)[0] if random.uniform() < 1 / len(first) else old for old in first]
        cut, tail = random.below(len(first)), 1 + random.below(500)
        return first[:cut] + (fresh(tail) if cut + tail <= longest else [None] * tail)

    population = [fresh(1 + random.below(50)) for _ in range(size)]
    errors = [linear_error(program, gamma) for program in population]
    for _ in range(generations):
        yield list(errors), [len(program) for program in population]
        for _ in range(size):
            while len(child := breed()) > longest:
                pass
            loser = tournament(max)
            population[loser], errors[loser] = child, linear_error(child, gamma)
