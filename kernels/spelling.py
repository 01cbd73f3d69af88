"""How well a row of uncertain letters fits each spelling of a list."""

import numpy as np
from numba import njit

# A spelling is given up once it fits this much worse than the letters' own best reading.
_HOPELESS = 1e-7


@njit(cache=True)
def spelling_likelihoods(
    chances: np.ndarray,
    absences: np.ndarray,
    shapes: np.ndarray,
    starts: np.ndarray,
    missed: float,
    missed_double: float,
) -> np.ndarray:
    """The likelihood of each spelling's best alignment. Spelling k is `shapes[starts[k] : starts[k + 1]]`.

    Seen letter i is a shape with `chances[i, shape]`, and is no letter with `absences[i]`. A spelling's letter goes
    unseen with `missed`, or with `missed_double` if it repeats the one before.
    """
    floors, best = np.empty(len(chances)), _HOPELESS
    for seen in range(len(chances)):
        best *= max(chances[seen].max(), absences[seen])
        floors[seen] = best
    likelihoods = np.zeros(len(starts) - 1)
    longest = np.diff(starts).max()
    row, misses = np.empty(longest + 1), np.empty(longest)
    for number in range(len(likelihoods)):
        spelling = shapes[starts[number] : starts[number + 1]]
        row[0] = 1.0
        for place in range(len(spelling)):
            misses[place] = missed_double if place and spelling[place] == spelling[place - 1] else missed
            row[place + 1] = row[place] * misses[place]
        for seen in range(len(chances)):
            diagonal = row[0]
            row[0] = highest = diagonal * absences[seen]
            for place in range(len(spelling)):
                matched, diagonal = diagonal * chances[seen, spelling[place]], row[place + 1]
                row[place + 1] = max(matched, diagonal * absences[seen], row[place] * misses[place])
                highest = max(highest, row[place + 1])
            if highest < floors[seen]:
                break
        else:
            likelihoods[number] = row[len(spelling)]
    return likelihoods
