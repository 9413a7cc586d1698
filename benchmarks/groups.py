"""How often Compare groups finds an effect in simulated trials with and without one, and how long it takes."""

import argparse
import sys
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
import statsmodels.formula.api as smf
from measuring import best_times, describe_machine
from scipy import stats
from statsmodels.stats.anova import anova_lm
from threadpoolctl import threadpool_limits

import cubelens

sys.path.insert(0, str(Path(__file__).parents[1]))
from tests.engine.groups.trials import leaf_spectra, trial

CONDITIONS = {
    "4 plants": {"plants": (4, 4)},
    "12 plants": {"plants": (12, 12)},
    "6 plants, sd 3:1": {"plants": (6, 6), "spreads": (3, 1)},
    "5 and 6": {"plants": (5, 6)},
    "4 and 12, sd 3:1": {"plants": (4, 12), "spreads": (3, 1)},
    "4 and 12, sd 1:3": {"plants": (4, 12), "spreads": (1, 3)},
}
ONE, TWO = {"by": "genotype"}, {"by": ["genotype", "treatment"]}
DESIGNS = {
    "two groups": ({}, ONE),
    "four groups": ({"genotypes": 4}, ONE),
    "ranks": ({}, ONE | {"ranks": True}),
    "two factors": ({"treatments": 2}, TWO),
    "two trays": ({"trays": 2}, ONE | {"block": "tray"}),
    "pairs": ({"trays": 12}, ONE | {"block": "tray"}),
    "time": ({"days": 4}, ONE | {"time": "day"}),
    "time, 15% missing": ({"days": 4, "missing": 0.15}, ONE | {"time": "day"}),
    "time, own growth rates": ({"days": 4, "growth": 0.5}, ONE | {"time": "day"}),
    "two factors and time": ({"treatments": 2, "days": 3}, TWO | {"time": "day"}),
}


def simulated(rng, layout, condition, traits):
    """Return one trial's table, with a column for each of many independent traits."""
    each = {name: np.resize(value, layout.get("genotypes", 2)) for name, value in condition.items()}
    return trial(rng, **layout, **each, traits=traits)


def rates(layout, question, condition, trials, effect=0.0):
    """Return the share of trials in which each effect is significant. Every 20 trials have a new layout of leaves."""
    rng, tables = np.random.default_rng(0), []
    for _ in range(trials // 20):
        table = simulated(rng, layout, condition, 20)
        traits = [title for title in table if title.startswith("y")]
        table[traits] += effect * (table[["genotype"]] == "G1").to_numpy()
        tables.append(cubelens.screen_traits(table, traits, **question).table.filter(regex=r"^p( |$)"))
    p = pd.concat(tables)
    return (p < 0.05).sum() / p.notna().sum()


def pair_rate(layout, question, condition, trials):
    """Return the share of trials in which two groups get no common letter at some time."""
    rng, found = np.random.default_rng(0), 0
    for _ in range(trials):
        letters = cubelens.compare_groups(simulated(rng, layout, condition, 1), "y", **question).groups["letter"]
        found += any(letters.str.contains("b"))
    return found / trials


def leaf_rate(condition, trials):
    tables = (simulated(np.random.default_rng(seed), {}, condition, 20) for seed in range(trials // 20))
    groups = ([own.filter(regex="^y") for _, own in table.groupby("genotype")] for table in tables)
    return np.mean([stats.ttest_ind(*own, equal_var=False).pvalue < 0.05 for own in groups])


def spectra_rate(condition, trials, groups=2, effect=0.0, by_plant=True):
    rng, found = np.random.default_rng(0), 0
    for seed in range(trials):
        spectra, group, plant = leaf_spectra(rng, **{key: np.resize(own, groups) for key, own in condition.items()})
        spectra[group == 0, 10:15] += effect
        p = cubelens.compare_spectra(spectra, group, plant if by_plant else None, seed, permutations=999).p_values
        found += (p[10:15] if effect else p).min() < 0.05
    return found / trials


def print_row(name, shares):
    print(f"| {name} | {' | '.join(f'{100 * share:.1f}' for share in shares)} |", flush=True)


def print_rates(trials):
    conditions = CONDITIONS.values()
    print(f"| No true effect: % significant of {trials} | {' | '.join(CONDITIONS)} |")
    for name, design in DESIGNS.items():
        table = pd.concat([rates(*design, condition, trials) for condition in conditions], axis=1)
        for effect, shares in table.iterrows():
            print_row(f"{name}{effect[1:]}", shares)
    for name in ("four groups", "two factors", "time, own growth rates"):
        print_row(
            f"{name}: any pair, of {trials // 2}", [pair_rate(*DESIGNS[name], one, trials // 2) for one in conditions]
        )
    for groups in (2, 4):
        print_row(f"spectra, {groups} groups", [spectra_rate(one, trials, groups) for one in conditions])
    print_row("leaves as replicates", [leaf_rate(one, trials) for one in conditions])
    print_row(
        f"leaves' spectra as replicates, of {trials // 10}",
        [spectra_rate(one, trials // 10, by_plant=False) for one in conditions],
    )


def print_power(trials):
    conditions = [{"plants": (plants, plants)} for plants in (4, 6, 8, 12)]
    print(f"| An effect of 2 sd between plants: % found of {trials} | 4 plants | 6 | 8 | 12 |")
    for name in ("two groups", "four groups", "two factors", "two trays", "time"):
        print_row(name, [rates(*DESIGNS[name], one, trials, effect=2)["p"] for one in conditions])
    print_row("spectra", [spectra_rate(one, trials, effect=2) for one in conditions])


def print_times():
    rng = np.random.default_rng(0)
    table = trial(rng, 12, genotypes=4, treatments=2, days=4, traits=50)
    traits, spectra = [title for title in table if title.startswith("y")], rng.normal(size=(500, 224))
    two = table[table["genotype"] < "G3"]

    def means(table, *factors):
        return table.groupby(["plant", *factors], as_index=False)[traits].mean()

    def groups(table):
        return [own["y"] for _, own in means(table, "genotype").groupby("genotype")]

    def linear(plants, trait):
        return anova_lm(smf.ols(f"{trait} ~ genotype * treatment", plants).fit(), typ=2, robust="hc3")

    def mixed(visits, trait):
        return smf.mixedlm(f"{trait} ~ genotype * C(day)", visits, groups="plant").fit().wald_test_terms(scalar=True)

    def largest_t(first, second, axis):
        return np.abs(stats.ttest_ind(spectra[first], spectra[second], axis=-2, equal_var=False).statistic).max(axis=-1)

    halves, timed = np.arange(500).reshape(2, -1), ONE | {"time": "day"}
    races = {
        "two groups": (
            lambda: cubelens.compare_groups(two, "y", **ONE),
            lambda: stats.ttest_ind(*groups(two), equal_var=False).confidence_interval(),
        ),
        "four groups, with pairs": (
            lambda: cubelens.compare_groups(table, "y", **ONE),
            lambda: (
                stats.f_oneway(*(own := groups(table)), equal_var=False),
                stats.tukey_hsd(*own, equal_var=False).confidence_interval(),
            ),
        ),
        "two factors": (
            lambda: cubelens.compare_groups(table, "y", **TWO),
            lambda: linear(means(table, *TWO["by"]), "y"),
        ),
        "time": (
            lambda: cubelens.compare_groups(table, "y", **timed),
            lambda: mixed(means(table, "genotype", "day"), "y"),
        ),
        "50 traits over time": (
            lambda: cubelens.screen_traits(table, traits, **timed),
            lambda: [mixed(visits, trait) for visits in [means(table, "genotype", "day")] for trait in traits],
        ),
        "500 spectra of 224 bands, 5,000 permutations": (
            lambda: cubelens.compare_spectra(spectra, np.arange(500) // 250),
            lambda: stats.permutation_test(halves, largest_t, n_resamples=5000, batch=50, vectorized=True),
        ),
    }
    warnings.simplefilter("ignore")  # MixedLM warns whenever its optimiser struggles
    for name, (ours, plain) in races.items():
        times = best_times({"ours": ours, "plain": plain}, turns=2)
        own, other = 1000 * times["ours"], 1000 * times["plain"]
        print(f"| {name} | {own:,.0f} ms | {other:,.0f} ms | {own / other:.2g} |")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("part", nargs="?", choices=["rates", "power", "times"])
    parser.add_argument("--trials", type=int, default=2000)
    arguments = parser.parse_args()
    print(describe_machine())
    with threadpool_limits(1):
        if arguments.part in (None, "rates"):
            print_rates(arguments.trials)
        if arguments.part in (None, "power"):
            print_power(arguments.trials // 4)
        if arguments.part in (None, "times"):
            print_times()


if __name__ == "__main__":
    main()
