"""The phrases that mark boilerplate, in lower case."""

import numpy as np

from curator_core.data import search
from curator_core.data.texts import Texts
from curator_core.kernels.jit import Mask

C4_POLICIES = ("terms of use", "privacy policy", "cookie policy", "uses cookies", "use of cookies", "use cookies")
NEMO_POLICIES = (
    *C4_POLICIES,
    "privacy overview",
    "privacy & cookies policy",
    "privacy and cookies policy",
    # Three cookie banners, which count only in full.
    "necessary cookies are absolutely essential for the website to function properly. this category only includes "
    "cookies that ensures basic functionalities and security features of the website. these cookies do not store any "
    "personal information.",
    "any cookies that may not be particularly necessary for the website to function and is used specifically to "
    "collect user personal data via analytics, ads, other embedded contents are termed as non-necessary cookies. it is "
    "mandatory to procure user consent prior to running these cookies on your website.",
    "if you continue to browse this site without changing your cookie settings, you agree to this use. acceptread more",
)


def has_lorem_ipsum(texts: Texts) -> Mask:
    return search.contains(texts, ("lorem ipsum",), fold=True)


def has_policy(texts: Texts, policies: tuple[str, ...]) -> Mask:
    """Most of the phrases are about cookies, and are looked for only where that word is."""
    found = search.contains(texts, tuple(phrase for phrase in policies if "cookie" not in phrase), fold=True)
    rows = np.flatnonzero(search.count(texts, "cookie", fold=True))
    found[rows] = search.contains(texts.take(rows), policies, fold=True)
    return found
