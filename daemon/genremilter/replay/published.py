"""The figures of Kołcz and Cormack, "Genre-based Decomposition of Email Class Noise" (2009)."""

from genremilter.replay.estimates import Estimate

ALL = "all"

# Tables 3, 4 and 5: the assessors' noise in percent, for all mail, for ham and for spam.
NOISE_PERCENT = {
    genre: dict(zip((ALL, "ham", "spam"), rates, strict=True))
    for genre, rates in {
        "advertising": (2.9, 24.9, 2.5),
        "listserv": (19.4, 17.4, 31.5),
        "newsletter": (19.2, 17.1, 31.7),
        "personal": (5.3, 5.3, 19.1),
        "scam": (6.0, 12.7, 5.9),
        "transactional": (10.0, 9.9, 19.2),
        "none": (4.8, 11.5, 3.1),
        ALL: (5.2, 7.8, 3.5),
    }.items()
}

# (1-AUC)% at predicting that three assessors agree: E1, and then table 2.
TRIBUNAL = {"DMC, ROSVM, Bogofilter": Estimate(42.0, 41.3, 42.7)}
CONFIDENCE = {
    "logistic": Estimate(23.0, 22.4, 23.5),
    "ROSVM": Estimate(29.9, 29.4, 30.1),
    "Bogofilter": Estimate(36.9, 36.3, 37.7),
    "DMC": Estimate(37.6, 37.1, 38.2),
}

# (1-AUC)% and LAM%: table 6, and then tables 7 and 8.
EXPERTS = {
    "overall": (Estimate(0.14, 0.13, 0.15), Estimate(2.1, 2.0, 2.2)),
    "experts": (Estimate(3.7, 3.6, 3.9), Estimate(7.6, 7.4, 7.8)),
    "combined": (Estimate(0.097, 0.09, 0.11), Estimate(1.7, 1.6, 1.7)),
}
TRANSFER = {
    "overall": (Estimate(5.5, 5.4, 5.6), Estimate(6.2, 6.1, 6.3)),
    "combined, foreign router": (Estimate(5.3, 5.2, 5.4), Estimate(5.5, 5.4, 5.7)),
    "combined, own router": (Estimate(5.3, 5.2, 5.4), Estimate(5.4, 5.3, 5.5)),
}
