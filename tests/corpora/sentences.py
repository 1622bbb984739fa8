"""Model-written sentences that translate each other line by line, and ways to save rows."""

import csv
import io
import json

import openpyxl

TEXT = {
    "eng": [
        "The fishermen came back before sunset.",
        "My grandmother grows beans, maize and bananas behind her house.",
        "Who broke this cup?",
        'The driver said "wait here" and walked slowly towards the old bridge over the river.',
        "We will travel to the city tomorrow morning.",
        "The child is asleep.",
    ],
    "swh": [
        "Wavuvi walirudi kabla ya jua kutua.",
        "Bibi yangu analima maharagwe, mahindi na ndizi nyuma ya nyumba yake.",
        "Nani alivunja kikombe hiki?",
        'Dereva alisema "subiri hapa" na akatembea polepole kuelekea daraja la zamani juu ya mto.',
        "Tutasafiri kwenda mjini kesho asubuhi.",
        "Mtoto amelala.",
    ],
    "fra": [
        "Les pêcheurs sont rentrés avant le coucher du soleil.",
        "Ma grand-mère cultive des haricots, du maïs et des bananes derrière sa maison.",
        "Qui a cassé cette tasse ?",
        'Le chauffeur a dit "attendez ici" et a marché lentement vers le vieux pont sur la rivière.',
        "Nous irons en ville demain matin.",
        "L'enfant dort.",
    ],
    "rus": [
        "Рыбаки вернулись до заката.",
        "Моя бабушка выращивает за домом фасоль, кукурузу и бананы.",
        "Кто разбил эту чашку?",
        'Водитель сказал "ждите здесь" и медленно пошёл к старому мосту через реку.',
        "Завтра утром мы поедем в город.",
        "Ребёнок спит.",
    ],
    "tat": [
        "Балыкчылар кояш батканчы кайттылар.",
        "Әбием өй артында ногыт борчагы, кукуруз һәм банан үстерә.",
        "Бу чынаякны кем ватты?",
        'Йөртүче "монда көтегез" диде һәм елга аша иске күпергә таба әкрен генә китте.',
        "Иртәгә иртән без шәһәргә барабыз.",
        "Бала йоклый.",
    ],
    "zho_Hans": ["渔民在日落前回来了。", "我奶奶在屋后种豆子、玉米和香蕉。", "谁打破了这个杯子？"],
    "zho_Hant": ["漁民在日落前回來了。", "我奶奶在屋後種豆子、玉米和香蕉。", "誰打破了這個杯子？"],
}
NOTES = [
    "Please check the spelling of this one with the second reviewer.",
    "Looks fine to me.",
    "This was taken from an older edition of the school reader, page twelve.",
    "Ask about the tense.",
    "Done.",
    "The first translator had a longer version that we did not keep.",
]


def pairs(*languages):
    return list(zip(*(TEXT[code] for code in languages), strict=False))


def as_tsv(rows, end="\n"):
    return "".join("\t".join(row) + end for row in rows)


def as_csv(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def as_jsonl(rows):
    return "".join(json.dumps(dict(zip(rows[0], row, strict=True))) + "\n" for row in rows[1:])


def as_xlsx(**sheets):
    workbook, content = openpyxl.Workbook(write_only=True), io.BytesIO()
    for title, rows in sheets.items():
        sheet = workbook.create_sheet(title)
        for row in rows:
            sheet.append(row)
    workbook.save(content)
    return content.getvalue()


def as_tmx(*units, prolog=""):
    variants = ("".join(f'<tuv xml:lang="{tag}"><seg>{text}</seg></tuv>' for tag, text in u.items()) for u in units)
    return f'{prolog}<tmx version="1.4"><header/><body>{"".join(f"<tu>{v}</tu>" for v in variants)}</body></tmx>'
