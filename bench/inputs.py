"""The workloads' simulated data. A `scale` of 1 is the papers' size."""

import numpy as np

import neurovalue as nv


def generator():
    return np.random.default_rng(1)


def rates():
    """(25, 121)."""
    rng = generator()
    return np.linspace(*rng.uniform(0.6, 9, 121) * rng.uniform(0.85, 1.15, (2, 121)), 25)


def populations(scale=1):
    """Training and test counts (2, 25, 28 * scale, 121)."""
    return generator().poisson(rates()[:, None], (2, 25, 28 * scale, 121))


def counts_and_values(scale=1):
    """(700 * scale, 121) and (700 * scale,)."""
    return populations(scale)[0].reshape(-1, 121).astype(float), np.arange(25.0).repeat(28 * scale)


def one_neuron(scale=1):
    rng = generator()
    return rng.random(1500 * scale), rng.poisson(4, 1500 * scale)


def spike_table(scale=1, **changes):
    from neurovalue.simulate._spikes import SpikeModel

    model = SpikeModel(curvature=1, looks=1500 * scale, **changes)
    return model.simulate(generator()).drop(columns="expected")


def _arranged(table):
    from neurovalue.neural._spike_table import ROLES, arrange
    from neurovalue.tables import Sheet, bind

    return arrange(bind([Sheet.of(table)], ROLES))


def recording(scale=1, **changes):
    return _arranged(spike_table(scale, **changes)).recording


def linear_null_of_neurons(neurons):
    """The null of the nonlinearity test, for neurons recorded apart and without drift."""
    from neurovalue.neural._calibrated.prepare import prepare
    from neurovalue.neural._calibrated.question import Question

    table = spike_table(neurons=neurons, sessions=neurons).drop(columns=["trial", "look"])
    arranged = _arranged(table)
    return Question.of("nonlinearity", prepare(arranged.recording, arranged.design)).hypothesis


def menu_choices(scale=1):
    """The terms (17,000 * scale, 5), and whether the best offer was chosen."""
    rng = generator()
    worst, second, best = np.sort(rng.random((3, 17_000 * scale)), axis=0)
    terms = np.c_[best, best - second, worst, best * worst, (best - second) * worst]
    return terms, 1.0 * (rng.logistic(size=len(best)) < terms @ [1, 4, 0.5, 0.2, 0.2] - 0.5)


def risky_choices(scale=1):
    """The EV-ratios (140 * scale,), and the choices of up to 100 people."""
    from neurovalue.choice._observers import ObserverPopulation
    from neurovalue.choice._pairs import ev_ratio
    from neurovalue.choice._reconstruction import EXPERIMENTAL

    rng, ratio = generator(), ev_ratio(np.array(EXPERIMENTAL)).repeat(10 * scale)
    chances = ObserverPopulation().chances(ObserverPopulation().draw(100, 0, 1, rng), ratio)
    people = 1.0 * (rng.random(chances.shape) < chances)
    # A step has no curve to draw from, so the kernel would be spared that person's refits.
    slopes = [nv.choice.fit_probit(ratio, row, n_resamples=1, rng=1).slope for row in people]
    return ratio, people[np.greater(slopes, 0)]


def social_fit(scale=1):
    """A random-effects logit of 36 * scale people with 24 trials each."""
    table = nv.simulate.skill_luck(triads=36 * scale, rng=1).trials.query("scanned == 1")
    formula = "I(subtracted > 0) ~ (score + np.maximum(other1, other2)) * skill"
    return nv.stats.random_effects_logit(formula, table, group="subject")


def gaze(scale=1):
    """The centres of 7 * scale windows, and 2,500 samples (time_ms, x_deg, y_deg) that visit them.

    Each look follows 30 ms outside. The last is 470 ms long and the others 220. One has a blink.
    """
    rng = generator()
    centres = [(4.0 * (k % 7) - 12, 4.0 * (k // 7) - 18) for k in range(7 * scale)]
    looks = np.array(centres)[np.linspace(0, len(centres) - 1, 7).astype(int)]
    path = looks[[0, 3, 6, 1, 4, 2, 5, 0, 3, 3]].repeat(250, axis=0) + rng.normal(0, 0.1, (2500, 2))
    path[:2250].reshape(9, 250, 2)[:, :30] += 2
    path[600:680] = np.nan
    return centres, [(float(t), x, y) for t, (x, y) in enumerate(path.tolist())]


def brain_maps(scale=1):
    """(36, 20 * scale, 32, 32), smooth."""
    from scipy import ndimage

    white = generator().standard_normal((36, 20 * scale, 32, 32), "f4")
    return ndimage.gaussian_filter(white, (0, 1, 1, 1), mode="wrap")
