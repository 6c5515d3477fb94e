import itertools
import math

from mwm.tui.panes.pane import Picture, bar, fitted, line, place_of, window
from mwm.tui.panes.population import ObservingPane, operator_colours
from mwm.tui.scene import Scene
from mwm.tui.text import number

# Unchanged lines are folded, but for so many beside a change.
CONTEXT = 2


class AncestryPane(ObservingPane):
    key, heading = "ancestry", "Ancestry"
    scrolls, cursor = False, "ancestor"
    explanation = (
        "Each step from the first population to the run's best program, or to the individual that "
        "is picked: its generation, operator and error. Of two parents it follows the one that "
        "gave a linear program its end, or that a Cartesian one is nearer to. ↑ and ↓ choose a "
        "step."
    )

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        found, palette, colours = (
            scene.population(scene.arm),
            scene.palette,
            operator_colours(scene),
        )
        assert found
        steps = found.line_of(scene.rank)
        errors = [step[4] for step in steps]
        usual = sorted(
            error for error in errors if 1e-10 * min(errors[0], 1e9) < error < math.inf
        ) or [1.0]
        low, high = math.log(usual[0]), math.log(min(usual[-1], 10 * usual[len(usual) * 9 // 10]))
        place, lines = place_of(scene.view.ancestor, len(steps)), []
        for index in (shown := window(len(steps), place, height - 1)):
            _, _, generation, operator, error, _, before = steps[index]
            style = "bold" if index == place else ""
            moved = not math.isclose(error, before, rel_tol=1e-9) and before == before
            sign, ink = ("↓", palette.good) if error < before else ("↑", palette.arms[6])
            size = (math.log(min(max(error, 1e-300), 1e300)) - low) / max(high - low, 1e-9)
            lines.append(
                line(
                    (f"{'▶' if index == place else ' '}{generation:>5} ", style),
                    (f"{operator:15}", f"{style} {colours[operator]}"),
                    (f"{number(error):>8}", style),
                    (sign if moved else " ", ink),
                    (
                        " " + bar(0.06 + 0.94 * size, max(width - 32, 0)),
                        palette.tint(scene.colour(scene.arm), 0.6),
                    ),
                )
            )
        whose = f"rank {scene.rank}" if scene.rank else "best"
        return Picture(
            f"{self.heading} · {found.arm.name} · run {found.run} · {whose}",
            lines,
            [line((f"{'gen':>6} {'operator':15}{'error':>8}", palette.faint))],
            f"step {place + 1} of {len(steps)}",
            len(steps),
            lambda x, y: shown[min(max(y - 1, 0), len(shown) - 1)],
        )


class ChangesPane(ObservingPane):
    key, heading = "changes", "Changes"
    explanation = (
        "The chosen ancestor's listing against its parent's: + for a new line, and − for one that "
        "is gone. Lines that are dead in the new program are pale. Tab, ↑ and ↓ scroll."
    )

    def paint(self, scene: Scene, width: int, height: int) -> Picture:
        from mwm.core.inspect.listing import live_lines

        found, palette = scene.population(scene.arm), scene.palette
        assert found
        steps = found.line_of(scene.rank)
        place = place_of(scene.view.ancestor, len(steps))
        parent = found.ancestor(steps[place - 1], None) if place else None
        step = found.ancestor(steps[place], parent)
        changes, live, lines = step.changes, live_lines(step.model.program), []
        inks = {"+": palette.good, "-": palette.arms[6], " ": palette.text}
        for sign, group in itertools.groupby(changes, lambda each: each.sign):
            some, keep = list(group), CONTEXT if sign == " " else 1 + max(height // 8, CONTEXT)
            folded = len(changes) >= height and sign != "+" and len(some) > 2 * keep + 1
            for each in (*some[:keep], None, *some[-keep:]) if folded else some:
                if each is None:
                    what = "unchanged" if sign == " " else "more are gone"
                    lines.append(line((f"    … {len(some) - 2 * keep} {what}", palette.faint)))
                    continue
                dead = sign != "-" and not live[each.number - 1]
                ink = palette.tint(inks[sign], 0.55) if dead else inks[sign]
                text = fitted(f"{sign.replace('-', '−')} {each.line}", width - 4)
                lines.append(line((f"{each.number:>3} ", palette.faint), (text, ink)))
        new = [each.number - 1 for each in changes if each.sign == "+"]
        gone = sum(each.sign == "-" for each in changes)
        said = f"{len(new)} new ({live[new].sum()} live), {gone} gone"
        title = f"{self.heading} · gen {step.generation}"
        return Picture(title, lines, [line((said, "bold"))], step.operator)
