"""A slow, obvious step function. It looks back, and keeps no running state of the windows."""

import math


def inside(window, x, y):
    dx, dy = abs(x - window.x_deg), abs(y - window.y_deg)
    if window.round:
        return dx * dx + dy * dy <= window.half_width_deg**2
    return dx <= window.half_width_deg and dy <= window.half_height_deg


def broken(trial, left_at, absence, back_at):
    """Whether the samples (time, x, y) after the last one inside a window end the stay."""
    times = [left_at, *(t for t, _, _ in absence)]
    steps = [b - a for a, b in zip(times, [*times[1:], back_at], strict=True)]
    hidden = sum(step for step, s in zip(steps, absence, strict=False) if math.isnan(s[1]))
    runs = [0]
    for step, (_, x, _) in zip(steps, absence, strict=False):
        runs.append(0 if math.isnan(x) else runs[-1] + step)
    gap = max(steps) > max(trial._blink_ms, 50)
    too_long = times[-1] - left_at > trial._blink_ms + 2 * trial._stray_ms
    return gap or too_long or hidden > trial._blink_ms or max(runs) > trial._stray_ms


def stay_began(trial, window, samples):
    """When the stay that lasts to the latest sample began, or None."""
    began, until = None, len(samples)
    for i in reversed([i for i, (_, x, y) in enumerate(samples) if inside(window, x, y)]):
        back_at = samples[min(until, len(samples) - 1)][0]
        if broken(trial, samples[i][0], samples[i + 1 : until], back_at):
            break
        began, until = samples[i][0], i
    return began


def fires(trial, guard, onset, samples):
    now, x, y = samples[-1]
    if guard.kind in ("timeout", "key"):
        return guard.kind == "timeout" and now - onset >= guard.wait_ms
    window = trial._windows[guard.subject]
    began = stay_began(trial, window, samples)
    if guard.kind == "leave":
        return began is None
    least = 0 if guard.kind == "stay" else onset
    return inside(window, x, y) and now - max(began, least) >= guard.wait_ms


def run(trial, inputs):
    """(time, state) for each entry, from inputs ("sample", t, x, y), ("flip", t) and ("key", t)."""
    entries, samples = [], []

    def enter(name, now):
        entries.append((now, name))
        return trial._states[name], now if trial._states[name]._show is None else None

    state, onset = enter(next(iter(trial._states)), 0)
    for kind, now, *gaze in inputs:
        if kind == "sample":
            samples.append((now, *gaze))
        if kind == "flip" and onset is None:
            onset = now
        elif kind != "flip" and onset is not None:
            for guard in state._guards:
                if guard.kind == "key" if kind == "key" else fires(trial, guard, onset, samples):
                    state, onset = enter(guard.target, now)
                    break
    return entries
