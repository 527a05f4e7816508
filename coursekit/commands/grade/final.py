"""Which of a student's attempts counts, and what to ask the teacher before that is final."""

from coursekit.commands.grade.book import ANSWER, SCORE, STATUS, Row, best_of
from coursekit.commands.grade.stamps import plain
from coursekit.commands.grade.verdict import CHECK_IDS, JUDGED, Status

YES, NO = "да", "нет"
FULL_SCORE = len(CHECK_IDS)
MAX_SCORE = 100  # for a teacher's own scale. Above it is the date that a spreadsheet makes of 11.5
ONLY_ANSWERS = f"оставьте там «{YES}», «{NO}» или ничего"
CONFIRM = f"напишите «{YES}» в столбце «{ANSWER}»"
MOVE = f"перенесите «{YES}» на неё или напишите у неё «{NO}» в столбце «{ANSWER}»"

# A row, and what is unclear in it, with the way out.
Question = tuple[Row, str]


def decide(rows: list[Row]) -> tuple[Row, list[Question]]:
    """Return the attempt that counts, and the questions. It is final if there are none."""
    questions = [
        (row, f"в столбце «{ANSWER}» стоит «{row[ANSWER]}», {ONLY_ANSWERS}")
        for row in rows
        if row.answer not in ("", YES, NO)
    ]
    kept = [row for row in rows if row.answer != NO]
    chosen = [row for row in rows if row.answer == YES]
    best = best_of(chosen or kept or rows)
    if not kept:
        questions.append((best, f"«{NO}» стоит у всех попыток, сотрите хотя бы одно"))
    elif len(chosen) > 1:
        questions += [(row, f"«{YES}» стоит не только у неё, оставьте одно") for row in chosen]
    elif chosen:
        questions += _against_the_chosen(best, kept)
    else:
        questions += _against_the_best(best, kept)
    return best, questions


def _against_the_best(best: Row, rows: list[Row]) -> list[Question]:
    questions = [(row, doubt) for row in rows if (doubt := _doubt(row, CONFIRM))]
    passes = [row for row in rows if row.status == Status.PASSED and row.points is not None]
    if passes and best.status != Status.PASSED:
        doubt = "она зачтена, а баллов больше у незачтённой"
        way_out = f"{CONFIRM} у той, что идёт в оценку, и «{NO}» у другой"
        questions.append((best_of(passes), f"{doubt}, {way_out}"))
    return questions


def _against_the_chosen(chosen: Row, rows: list[Row]) -> list[Question]:
    if chosen.status not in JUDGED or chosen.points is None or not 0 <= chosen.points <= MAX_SCORE:
        wanted = f"«{STATUS}» passed или failed и «{SCORE}» от 0 до {MAX_SCORE}"
        return [(chosen, f"у неё стоит «{YES}», впишите ей {wanted}")]
    questions = []
    for row in rows:
        if row is chosen or row.is_earlier_than(chosen):
            continue
        is_the_only_pass = row.status == Status.PASSED and chosen.status != Status.PASSED
        if doubt := _doubt(row, MOVE):
            questions.append((row, doubt))
        elif is_the_only_pass or (row.points or 0) > chosen.points:
            questions.append((row, f"она лучше той, у которой стоит «{YES}», {MOVE}"))
    return questions


def _doubt(row: Row, answer: str) -> str:
    """Say why the row can be read in two ways, if it can. `answer` says how to keep it so."""
    status, points, passed = row.status, row.points, row.checks_passed
    if row[SCORE] and points is None:
        return f"вместо баллов «{row[SCORE]}», впишите число"
    if status == Status.REVIEW:
        return f"нужна ручная проверка, впишите «{SCORE}» и «{STATUS}»: passed или failed"
    if status not in (*JUDGED, Status.MISSING):
        return f"в «{STATUS}» стоит «{row[STATUS]}», впишите passed или failed"
    if points is None:
        return "" if status == Status.MISSING else "нет баллов, впишите число"
    if not 0 <= points <= MAX_SCORE:
        return f"баллов {row[SCORE]}, впишите число от 0 до {FULL_SCORE}"
    if points > FULL_SCORE:
        return f"баллов {row[SCORE]} из {FULL_SCORE}, исправьте их или {answer}"
    if points < passed:
        return (
            f"баллов {row[SCORE]}, а зачтённых пунктов {passed:g}, исправьте «{SCORE}» или {answer}"
        )
    if status == Status.MISSING and points:
        return f"missing, а баллов {row[SCORE]}, впишите в «{STATUS}» passed или failed"
    if status == Status.FAILED and points == FULL_SCORE:
        return f"failed при {FULL_SCORE} баллах, исправьте «{STATUS}» или {answer}"
    # A failed attempt may have a check in doubt too, which is worth a point if it holds.
    undecided = [check for check in CHECK_IDS if plain(check) in row.columns and not row[check]]
    has_a_cross = "0" in [row[check] for check in CHECK_IDS]
    if status == Status.FAILED and undecided and has_a_cross and points == passed:
        return f"не решён пункт {undecided[0]}, впишите в него 0 или 1 и поправьте «{SCORE}»"
    return ""
