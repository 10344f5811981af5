"""The NUTS kernel: NumPyro's tree builder with an integrator that is exact for N(0, I).

It targets exp(-|z|²/2 - beta remainder(z)): the Gaussian q at beta = 0, the posterior at 1.
This is the only module that uses NumPyro's undocumented `build_tree`.
"""

from functools import partial
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
from jaxtyping import Array, Float, Integer, UInt32
from numpyro.infer.hmc_util import IntegratorState, build_tree, euclidean_kinetic_energy

from bayespac._runtime.programs import ModelStep
from bayespac.inference.density import Remainder
from bayespac.model.flat import Point
from bayespac.model.joint import Scalar

MAX_DEPTH = 10
_DIVERGENT_ENERGY = 1000.0

# A field below is a NumPy array on the host and a JAX array in compiled code. Its leading axes are
# those of its batch: none for one chain, or chains, or chains and transitions.
type _Field = Any


class Position(NamedTuple):
    z: _Field
    remainder: _Field
    gradient: _Field  # of the remainder


class StepSettings(NamedTuple):
    size: _Field
    depth: _Field  # of the deepest tree
    largest_kick: _Field  # that a step may give the momentum


class Transition(NamedTuple):
    """Where a transition ended, and its statistics under ArviZ's names."""

    z: _Field
    remainder: _Field
    energy: _Field
    acceptance_rate: _Field
    n_steps: _Field
    tree_depth: _Field
    max_energy_error: _Field

    @property
    def diverging(self) -> _Field:
        return ~(self.max_energy_error <= _DIVERGENT_ENERGY)  # also true for NaN


class _Leaf(NamedTuple):
    """Travels in the tree builder's gradient slot, which it copies but never reads."""

    remainder: Array
    gradient: Array
    worst_energy_error: Array


def transition(
    remainder: Remainder,
    steps: StepSettings,
    beta: Scalar,
    position: Position,
    momentum: Point,
    key: Array,
) -> tuple[Position, Transition]:
    """Make one NUTS transition of one chain."""

    def potential(z: Point, remainder_at_z: Scalar) -> Scalar:
        return 0.5 * jnp.sum(z * z) + beta * remainder_at_z

    start_potential = potential(position.z, position.remainder)
    start_energy = start_potential + 0.5 * jnp.sum(momentum * momentum)

    def half_kick(step: Scalar, gradient: Point) -> Point:
        """Any force that depends on position alone keeps the step reversible and its volume."""
        kick = step * beta * gradient
        return 0.5 * kick / jnp.maximum(1.0, jnp.linalg.norm(kick) / steps.largest_kick)

    def kick_rotate_kick(step: Array, _: Array, state: IntegratorState) -> IntegratorState:
        z, r, _, leaf = state
        r = r - half_kick(step, leaf.gradient)
        z, r = z * jnp.cos(step) + r * jnp.sin(step), r * jnp.cos(step) - z * jnp.sin(step)
        value, gradient = remainder.value_and_gradient(z)
        r = r - half_kick(step, gradient)
        error = potential(z, value) + 0.5 * jnp.sum(r * r) - start_energy
        leaf = _Leaf(value, gradient, jnp.maximum(leaf.worst_energy_error, error))
        return IntegratorState(z, r, potential(z, value), leaf)

    leaf = _Leaf(position.remainder, position.gradient, jnp.zeros_like(start_energy))
    tree = build_tree(
        kick_rotate_kick,
        euclidean_kinetic_energy,
        IntegratorState(position.z, momentum, start_potential, leaf),
        jnp.ones_like(momentum),
        steps.size,
        key,
        # A finite cut-off is measured from the start, so the kernel would not be invariant.
        max_delta_energy=jnp.finfo(momentum.dtype).max,
        max_tree_depth=(steps.depth, MAX_DEPTH),
    )
    worst = jnp.maximum(tree.z_left_grad.worst_energy_error, tree.z_right_grad.worst_energy_error)
    end = Position(tree.z_proposal, tree.z_proposal_grad.remainder, tree.z_proposal_grad.gradient)
    return end, Transition(
        end.z,
        end.remainder,
        energy=tree.z_proposal_energy,
        acceptance_rate=tree.sum_accept_probs / tree.num_proposals,
        n_steps=tree.num_proposals,
        tree_depth=tree.depth,
        max_energy_error=worst,
    )


@ModelStep
def advance(
    remainder: Remainder,
    positions: Position,
    momenta: Float[Array, "capacity chains padded"],
    seeds: UInt32[Array, "capacity chains 2"],
    steps: StepSettings,
    betas: Float[Array, " capacity"],
    count: Integer[Array, ""],
) -> tuple[Position, Transition]:
    """Move a batch of chains by `count` transitions.

    The record's axes are those of `momenta`. Only the first `count` of the capacity are used.
    """
    keys = jax.random.wrap_key_data(seeds, impl="threefry2x32")

    def move(index: Array, positions: Position) -> tuple[Position, Transition]:
        step = partial(transition, remainder, steps, betas[index])
        return jax.vmap(step)(positions, momenta[index], keys[index])

    def move_and_record(
        index: Array, state: tuple[Position, Transition]
    ) -> tuple[Position, Transition]:
        positions, latest = move(index, state[0])
        return positions, jax.tree.map(lambda log, new: log.at[index].set(new), state[1], latest)

    blank = jnp.zeros(momenta.shape[:2], momenta.dtype)
    whole = blank.astype(jnp.int32)
    record = Transition(momenta, blank, blank, blank, whole, whole, blank)
    return jax.lax.fori_loop(0, count, move_and_record, (positions, record))
