"""Compare the statistics and p-values with vegan's, on its dune, mite and varespec data. It needs R and vegan.

Run `python studies/vegan.py`. vegan is handed congruo's permutations, so the p-values must agree exactly.
PERMANOVA is asked to permute the objects, as vegan does.
"""

import subprocess
import tempfile
from pathlib import Path

import numpy as np
import pandas as pd

import congruo as cg
from congruo._permutations import Permutations

SEED, COUNT = 0, 199
# The community, its environment, the terms of the model, and a variable for strata
DATA = [
    ("dune", "dune.env", ["A1", "Management", "Moisture"], "Use"),
    ("mite", "mite.env", ["Substrate", "SubsDens", "WatrCont", "Shrub"], "Topo"),
    ("varespec", "varechem", ["N", "P", "Al", "pH"], None),
]
IN_VEGAN = """
put <- function(name, values) cat(name, format(as.vector(values), digits = 17), "\\n")
map <- as.matrix(read.table("map")); other <- as.matrix(read.table("other"))
orders <- as.matrix(read.table("orders")); inverses <- t(apply(orders, 1, order))
d <- vegdist(community); numeric <- sapply(env, is.numeric)
fit <- envfit(map, env, permutations = inverses, choices = 1:3)
given <- order(order(!numeric))
put("envfit.r2", c(fit$vectors$r, fit$factors$r)[given])
put("envfit.pvalue", c(fit$vectors$pvals, fit$factors$pvals)[given])
put("envfit.directions", t(fit$vectors$arrows))
if (!all(numeric)) put("envfit.centroids", t(fit$factors$centroids))
put("wascores", t(wascores(map, community))); put("wascores.expand", t(wascores(map, community, expand = TRUE)))
test <- protest(map, other, permutations = orders)
put("protest", c(test$ss, test$t0)); put("protest.pvalue", test$signif)
put("procrustes.residuals", suppressWarnings(residuals(procrustes(map, other))))
for (method in c("pearson", "spearman")) {
    test <- mantel(d, dist(other), method = method, permutations = inverses)
    put(paste0("mantel.", method), test$statistic); put(paste0("mantel.", method, ".pvalue"), test$signif)
}
for (by in c("terms", "margin")) {
    table <- adonis2(reformulate(terms, "d"), env, by = by, permutations = inverses)
    put(paste0("adonis2.", by), c(table$Df, table$SumOfSqs, table$R2, na.omit(table$F)))
    put(paste0("adonis2.", by, ".pvalue"), na.omit(table[["Pr(>F)"]]))
}
"""


def run_r(code: str, folder: Path) -> str:
    (folder / "script.R").write_text(f"suppressMessages(library(vegan))\n{code}")
    return subprocess.run(["Rscript", "script.R"], cwd=folder, check=True, capture_output=True, text=True).stdout


def load(name: str, folder: Path) -> pd.DataFrame:
    """A table of vegan's, with its factors as categoricals in R's order."""
    levels = f"for (v in names(Filter(is.factor, {name}))) cat(v, levels({name}[[v]]), '\\n')"
    listed = run_r(f"data({name}); write.csv({name}, 'table.csv'); {levels}", folder)
    factors = {line.split()[0]: pd.CategoricalDtype(line.split()[1:]) for line in listed.splitlines()}
    table = pd.read_csv(folder / "table.csv", index_col=0, dtype=dict.fromkeys(factors, str), keep_default_na=False)
    return table.astype(factors)


def in_congruo(community: pd.DataFrame, env: pd.DataFrame, terms: list[str], maps: tuple, options: dict) -> dict:
    points, other = maps
    fit = cg.fit_variables(points, env, components=range(points.shape[1]), **options)
    overlay = cg.procrustes(points, other, **options)
    found = {
        "envfit.r2": fit.r2,
        "envfit.pvalue": fit.pvalue,
        "envfit.directions": fit.directions,
        "envfit.centroids": fit.centroids,
        "wascores": cg.weighted_scores(points, community).scores,
        "wascores.expand": cg.weighted_scores(points, community, expand=True).scores,
        "protest": [overlay.disparity, overlay.correlation],
        "protest.pvalue": overlay.pvalue,
        "procrustes.residuals": overlay.residuals,
    }
    for method in ("pearson", "spearman"):
        test = cg.mantel(community, other, metric=("braycurtis", "euclidean"), method=method, **options)
        found |= {f"mantel.{method}": test.statistic, f"mantel.{method}.pvalue": test.pvalue}
    for by in ("terms", "margin"):
        result = cg.permanova(community, env[terms], metric="braycurtis", by=by, permute="objects", **options)
        sums = result.to_frame()[["df", "sum_of_squares", "r2"]].to_numpy().T
        found |= {f"adonis2.{by}": np.append(sums, result.statistic), f"adonis2.{by}.pvalue": result.pvalue}
    return found


def compare(name: str, env_name: str, terms: list[str], stratum: str | None, folder: Path) -> dict[str, float]:
    """The largest difference in each result."""
    community, env = load(name, folder), load(env_name, folder)
    strata = env.pop(stratum) if stratum else None
    points = cg.mds(community, 3, metric="braycurtis", rng=SEED).embedding
    other = np.random.default_rng(SEED).normal(size=(len(env), 2)) + points[:, :2]  # weak, for a middling p-value
    codes = None if strata is None else strata.cat.codes.to_numpy()
    orders = Permutations(len(env), COUNT, codes, SEED).orders(1, COUNT + 1)
    for file, values in {"map": points, "other": other, "orders": orders + 1}.items():
        np.savetxt(folder / file, values, "%.17g")
    setting = (
        f"data({name}, {env_name}); community <- {name}; env <- {env_name}[c({str(list(env.columns))[1:-1]})]; "
        f"terms <- c({str(terms)[1:-1]})"
    )
    theirs = {
        line.split()[0]: np.array(line.split()[1:], float) for line in run_r(setting + IN_VEGAN, folder).splitlines()
    }
    ours = in_congruo(community, env, terms, (points, other), {"n_permutations": COUNT, "strata": strata, "rng": SEED})
    return {key: np.abs(np.ravel(ours[key]) - values).max() for key, values in theirs.items()}


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        gaps = pd.DataFrame({case[0]: compare(*case, Path(scratch)) for case in DATA})
    print(gaps.to_string(float_format="{:.1e}".format, na_rep=""))
    raise SystemExit(int(gaps.max().max() > 1e-8))
