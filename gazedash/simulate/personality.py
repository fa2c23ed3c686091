"""Five traits and their 30 facets, a few of which correlate with ability."""

import numpy as np
from numpy.random import Generator

from gazedash.arrays import Floats
from gazedash.simulate.sampling import sample_correlated

# The facet names of the public-domain IPIP-NEO.
FACETS = {
    "openness": "imagination artistic_interests emotionality adventurousness intellect liberalism",
    "conscientiousness": (
        "self_efficacy orderliness dutifulness achievement_striving self_discipline cautiousness"
    ),
    "extraversion": (
        "friendliness gregariousness assertiveness activity_level excitement_seeking cheerfulness"
    ),
    "agreeableness": "trust morality altruism cooperation modesty sympathy",
    "neuroticism": "anxiety anger depression self_consciousness immoderation vulnerability",
}
GROUPS = {"traits": tuple(FACETS), "facets": tuple(" ".join(FACETS.values()).split())}
ABILITY_EFFECTS = {"openness": 0.31, "intellect": 0.36, "anxiety": -0.28}


def simulate_personality(rng: Generator, ability: Floats, effect: float) -> dict[str, Floats]:
    """Facets are means of four answers on a scale of 1 to 5, and a trait is its facets' mean."""

    def sample_latent(name: str) -> Floats:
        return sample_correlated(rng, ability, effect * ABILITY_EFFECTS.get(name, 0))

    facets = {}
    for trait, names in FACETS.items():
        trait_latent, trait_mean = sample_latent(trait), rng.uniform(2.8, 3.5)
        for name in names.split():
            level = (
                trait_mean + rng.normal(0, 0.15) + 0.45 * trait_latent + 0.5 * sample_latent(name)
            )
            facets[name] = np.clip((4 * level).round() / 4, 1, 5)
    traits = {
        trait: np.mean([facets[name] for name in names.split()], axis=0).round(3)
        for trait, names in FACETS.items()
    }
    return traits | facets
