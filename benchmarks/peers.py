"""Other samplers on bayespac's default posterior. Each compiles first, and returns a timed run."""

import logging
import os
import tempfile
from collections.abc import Callable
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

CHAINS = max(os.cpu_count() or 2, 2)
DRAWS = max(4000 // CHAINS, 1000)
WARM_UP = 1000

# Takes a seed and returns weights shaped (chain, draw, score, column).
type Run = Callable[[int], np.ndarray]


class Regression(NamedTuple):
    """y ~ sigmoid or softmax(w X), with w ~ N(0, sds²). The last column of X is one."""

    X: np.ndarray
    y: np.ndarray
    sds: np.ndarray
    n_scores: int


def compile_nuts(model: Callable[..., None], arguments: tuple, chains: int, **options: Any) -> Any:
    """Return NumPyro's own MCMC as a compiled function of a seed, with `chains` devices."""
    import jax
    from numpyro.infer import MCMC, NUTS

    sizes = {"num_samples": options.pop("draws", DRAWS), "num_chains": options.pop("vectorised", 1)}
    sizes["num_warmup"] = options.pop("warm_up", WARM_UP)

    method = "vectorized" if sizes["num_chains"] > 1 else "sequential"

    def chain(key: jax.Array, arguments: tuple) -> dict[str, jax.Array]:
        kernel = NUTS(model, **options)
        mcmc = MCMC(kernel, chain_method=method, progress_bar=False, **sizes)
        mcmc.run(key, *arguments)
        return mcmc.get_samples(group_by_chain=True)

    def keys(seed: int) -> jax.Array:
        return jax.random.split(jax.random.PRNGKey(seed), chains)

    compiled = jax.pmap(chain, in_axes=(0, None)).lower(keys(0), arguments).compile()
    return lambda seed: jax.tree.map(
        np.concatenate, jax.device_get(compiled(keys(seed), arguments))
    )


def numpyro_nuts(problem: Regression, dense: bool, chains: int = CHAINS, **options: Any) -> Run:
    import numpyro
    import numpyro.distributions as dist

    def model(X: np.ndarray, y: np.ndarray) -> None:
        w = numpyro.sample("w", dist.Normal(0, np.tile(problem.sds, (problem.n_scores, 1))))
        labels = (
            dist.Bernoulli(logits=X @ w[0]) if len(w) == 1 else dist.Categorical(logits=X @ w.T)
        )
        numpyro.sample("y", labels, obs=y)

    arguments = np.float32(problem.X), np.int32(problem.y)
    run = compile_nuts(model, arguments, chains, dense_mass=dense, **options)
    return lambda seed: run(seed)["w"]


def nutpie_nuts(problem: Regression, low_rank: bool) -> Run:
    import nutpie
    import pymc as pm

    with pm.Model() as model:
        w = pm.Normal("w", 0, problem.sds, shape=(problem.n_scores, len(problem.sds)))
        if problem.n_scores == 1:
            pm.Bernoulli("y", logit_p=problem.X @ w[0], observed=problem.y)
        else:
            pm.Categorical("y", logit_p=problem.X @ w.T, observed=problem.y)
    compiled = nutpie.compile_pymc_model(model)
    options = {"adaptation": "low_rank"} if low_rank else {}

    def run(seed: int) -> np.ndarray:
        sizes = {"chains": CHAINS, "cores": CHAINS, "draws": DRAWS}
        trace = nutpie.sample(compiled, seed=seed + 1, progress_bar=False, **sizes, **options)
        return trace.posterior["w"].to_numpy()

    return run


_STAN = """
data { int n, p, k; matrix[n, p] X; array[n] int y; row_vector[p] sds; }
transformed data { array[n] int label; for (i in 1:n) label[i] = y[i] + 1; }
parameters { matrix[k, p] w; }
model {
  for (j in 1:k) w[j] ~ normal(0, sds);
  if (k == 1) y ~ bernoulli_logit_glm(X, 0, w[1]');
  else label ~ categorical_logit_glm(X, rep_vector(0, k), w');
}
"""


def cmdstan_nuts(problem: Regression) -> Run:
    import cmdstanpy

    logging.getLogger("cmdstanpy").disabled = True
    folder = Path(tempfile.gettempdir()) / f"bayespac-benchmark-{os.getuid()}"
    folder.mkdir(mode=0o700, exist_ok=True)
    source, data = folder / "regression.stan", str(folder / "data.json")
    if not source.exists():
        source.write_text(_STAN)
    model = cmdstanpy.CmdStanModel(stan_file=source)
    n, p = problem.X.shape
    arrays = {"X": problem.X, "y": problem.y, "sds": problem.sds}
    cmdstanpy.write_stan_json(data, {"n": n, "p": p, "k": problem.n_scores, **arrays})

    def run(seed: int) -> np.ndarray:
        fit = model.sample(data, chains=CHAINS, iter_sampling=DRAWS, seed=seed, show_progress=False)
        return fit.stan_variable("w").reshape(CHAINS, DRAWS, problem.n_scores, p)

    return run


PEERS: dict[str, Callable[[Regression], Run]] = {
    "nutpie, low-rank": lambda problem: nutpie_nuts(problem, low_rank=True),
    "NumPyro, dense": lambda problem: numpyro_nuts(problem, dense=True),
    "NumPyro, diagonal": lambda problem: numpyro_nuts(problem, dense=False),
    "nutpie": lambda problem: nutpie_nuts(problem, low_rank=False),
    "CmdStan": cmdstan_nuts,
}


class OnGpu(NamedTuple):
    """NumPyro with its chains vectorised on one card."""

    chains: int
    dense: bool = False
    precision: str = "highest"  # JAX's own default rounds products to TF32
    steps: int = 1000  # of warm-up, and as many draws

    def __call__(self, problem: Regression) -> Run:
        import jax

        jax.config.update("jax_default_matmul_precision", self.precision)
        sizes = {"vectorised": self.chains, "warm_up": self.steps, "draws": self.steps}
        return numpyro_nuts(problem, self.dense, chains=1, **sizes)


ON_GPU = {
    "NumPyro, 64 short chains, dense": OnGpu(64, dense=True, steps=300),
    "NumPyro, 64 chains": OnGpu(64),
    "NumPyro, 64 chains, dense": OnGpu(64, dense=True),
    "NumPyro, 16 chains": OnGpu(16),
    "NumPyro, 16 chains, TF32": OnGpu(16, precision="default"),
    "NumPyro, 1 chain, TF32": OnGpu(1, precision="default"),
}
