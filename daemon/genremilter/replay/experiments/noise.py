"""E3: does the assessors' noise depend on the genre?"""

from genremilter.replay.agreement import noise_rows
from genremilter.replay.experiments.setup import Finding, Setup
from genremilter.replay.published import ALL, NOISE_PERCENT
from genremilter.replay.tables import Table, text


def noise_by_genre(setup: Setup) -> Finding:
    genres, lines = setup.route(), setup.judged()
    votes = [setup.panel.votes[number] for number in lines]
    gold = [setup.corpus.entries[number].spam for number in lines]
    rows = [
        row | {"paper_noise_percent": NOISE_PERCENT[row["genre"]][row["class"]]}
        for row in noise_rows(votes, gold, [genres[number] for number in lines])
    ]
    tables = [
        Table(title, [row for row in rows if row["class"] == label])
        for label, title in ((ALL, "All mail"), ("ham", "Ham"), ("spam", "Spam"))
    ]
    noises = {
        row["genre"]: row["noise_percent"]
        for row in tables[0].rows
        if row["genre"] != ALL and row["noise_percent"]
    }
    differ, answer = False, "No two genres have intervals that lie apart."
    if noises:
        least = min(noises, key=lambda genre: noises[genre].high)
        most = max(noises, key=lambda genre: noises[genre].low)
        if differ := noises[least].high < noises[most].low:
            answer = f"Noise% is {text(noises[least])} in {least}, {text(noises[most])} in {most}."
    return Finding("Does a message's genre predict the noise?", differ, answer, tables, [])
