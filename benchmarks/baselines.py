"""What an expert would write without arcwise: a JAX scan, a Numba loop and plain Python."""

import jax
import jax.numpy as jnp
import numba
import numpy as np

jax.config.update("jax_cpu_enable_async_dispatch", False)


@jax.jit
def jax_expected_counts(emissions, mask, transitions, start, end):
    """Rescaled forward-backward in the exponential domain. Time is the first axis."""
    shifts = emissions.max(-1, keepdims=True)
    x, moves, live = jnp.exp(emissions - shifts), jnp.exp(transitions), mask[..., None]

    def forward(alpha, step):
        x_t, live_t = step
        arrived = (alpha @ moves) * x_t
        mass = jnp.where(live_t, arrived.sum(-1, keepdims=True), 1)
        alpha = jnp.where(live_t, arrived / mass, alpha)
        return alpha, (alpha, mass)

    def backward(beta, step):
        scaled_x, live_t = step
        return jnp.where(live_t, (scaled_x * beta) @ moves.T, beta), beta

    first = jnp.exp(start) * x[0]
    last, (alphas, masses) = jax.lax.scan(forward, first, (x[1:], live[1:]))
    final = last @ jnp.exp(end)
    scaled_x = x[1:] / masses * live[1:]
    beta, betas = jax.lax.scan(
        backward, jnp.exp(end) / final[:, None], (scaled_x, live[1:]), reverse=True
    )
    alphas = jnp.concatenate([first[None], alphas])
    marginals = alphas * jnp.concatenate([beta[None], betas]) * live
    counts = moves * jnp.einsum("tbi,tbj->ij", alphas[:-1], scaled_x * betas)
    log_partition = jnp.log(final) + jnp.log(masses).sum((0, 2)) + (shifts * live).sum((0, 2))
    return log_partition, marginals, counts


@numba.njit(fastmath=True, inline="always")
def _step_by_column(before, into, out):
    for j in range(len(out)):
        top, moves = np.float32(-1e30), into[j]
        for i in range(len(out)):
            score = before[i] + moves[i]
            top = score if score > top else top
        out[j] = top


@numba.njit(fastmath=True, inline="always")
def _step_by_row(before, transitions, partial):
    """Reads one row of `partial` and writes another: in place, LLVM emits slow masked stores."""
    count = len(before)
    partial[0] = -1e30
    for turn in range((count + 3) // 4):
        a = min(4 * turn, count - 4)
        b, c, d = a + 1, a + 2, a + 3
        from_a, from_b, from_c, from_d = before[a], before[b], before[c], before[d]
        for j in range(count):
            first = max(from_a + transitions[a, j], from_b + transitions[b, j])
            second = max(from_c + transitions[c, j], from_d + transitions[d, j])
            partial[turn + 1, j] = max(partial[turn, j], max(first, second))


@numba.njit(fastmath=True)
def numba_viterbi(emissions, transitions, start, end, lengths):
    """No back-pointers, and the faster loop order for the tag count: the second vectorises."""
    size, width, count = emissions.shape
    tags = np.full((size, width), -1, np.int64)
    best = np.empty((width, count), np.float32)
    partial = np.empty(((count + 3) // 4 + 1, count), np.float32)
    arrived = partial[-1]
    into = np.ascontiguousarray(transitions.T)
    for b in range(size):
        for j in range(count):
            best[0, j] = start[j] + emissions[b, 0, j]
        for t in range(1, lengths[b]):
            if count < 32:
                _step_by_column(best[t - 1], into, arrived)
            else:
                _step_by_row(best[t - 1], transitions, partial)
            for j in range(count):
                best[t, j] = arrived[j] + emissions[b, t, j]
        tag = 0
        for t in range(lengths[b] - 1, -1, -1):
            top, after = np.float32(-1e30), tag
            for i in range(count):
                score = best[t, i] + (end[i] if t == lengths[b] - 1 else into[after, i])
                if score > top:
                    top, tag = score, i
            tags[b, t] = tag
    return tags


def python_oracle(heads, labels):
    """Arc-standard actions, or None for a tree with crossing arcs."""
    missing = [0] * len(heads)
    for head in heads[1:]:
        missing[head] += 1
    stack, front, actions = [0], 1, []
    while front < len(heads) or len(stack) > 1:
        if len(stack) > 2 and heads[stack[-2]] == stack[-1] and not missing[stack[-2]]:
            actions.append(2 + 2 * labels[stack.pop(-2)])
            missing[stack[-1]] -= 1
        elif len(stack) > 1 and heads[stack[-1]] == stack[-2] and not missing[stack[-1]]:
            actions.append(3 + 2 * labels[stack.pop()])
            missing[stack[-1]] -= 1
        elif front < len(heads):
            actions.append(0)
            stack.append(front)
            front += 1
        else:
            return None
    return actions


def python_replay(actions, length):
    heads, labels = [-1] * (length + 1), [-1] * (length + 1)
    stack, front = [0], 1
    for action in actions:
        if action == 0 and front <= length:
            stack.append(front)
            front += 1
        elif action > 1 and (len(stack) > 2 or (len(stack) == 2 and action % 2 and front > length)):
            word = stack.pop() if action % 2 else stack.pop(-2)
            heads[word], labels[word] = stack[-1], action // 2 - 1
        else:
            raise ValueError(f"invalid action {action}")
    if front <= length or len(stack) > 1:
        raise ValueError("unfinished run")
    return heads, labels
