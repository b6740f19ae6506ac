"""A picture for each demo product: one of a few shapes, in one of a few colours."""

from boughtwith.service.up.demo_catalog import Good

_COLOURS = {
    "blue": "#4a72c4",
    "brown": "#96603a",
    "cream": "#e6d3ab",
    "green": "#3f9457",
    "olive": "#8faa3c",
    "orange": "#ef8f35",
    "pink": "#ec849f",
    "purple": "#8458a8",
    "red": "#dd4b3e",
    "sky": "#79bde3",
    "slate": "#5d6673",
    "tan": "#d7a566",
    "teal": "#35a59c",
    "wine": "#a33650",
    "yellow": "#f2c53d",
}
_LEAF, _PAPER, _SHADE, _SHINE = "#3d8a4f", "#fffaf0", "#0003", "#fff6"
_OWN = "currentColor"


def _disc(x: float, y: float, radius: float) -> str:
    arc = f"a{radius} {radius} 0 1 0"
    return f"M{x - radius} {y}{arc} {2 * radius} 0{arc} {-2 * radius} 0z"


def _discs(radius: float, *centres: tuple[float, float]) -> str:
    return "".join(_disc(x, y, radius) for x, y in centres)


# Paths from back to front, each with its fill, on a square of 100.
_SHAPES = {
    "bag": [
        (_OWN, "M32 20h36l-2 10q8 26 6 48q0 4-4 4H32q-4 0-4-4q-2-22 6-48z"),
        (_SHADE, "M32 20h36l-1.4 7H33.4z" + _disc(50, 58, 13)),
        (_PAPER, _disc(50, 57, 12)),
    ],
    "banana": [
        (_OWN, "M70 24q14 34-12 50q-20 11-38-4q-2-4 3-5q38 2 41-41z"),
        (_SHADE, "M64 25l1-8h6l-1 8zM20 70q42 12 51-36q5 28-13 40q-20 11-38-4z"),
    ],
    "berries": [
        (_LEAF, "M50 34q2-16 20-16q-2 16-20 16z"),
        (_OWN, _discs(14, (50, 43), (35, 68), (65, 68))),
        (_SHINE, _discs(3.5, (45, 38), (30, 63), (60, 63))),
    ],
    "bottle": [
        (_OWN, "M45 14h10v18q0 4 4 8t4 10v28q0 4-4 4H41q-4 0-4-4V50q0-6 4-10t4-8z"),
        (_SHADE, "M45 14h10v10H45z"),
        (_PAPER, "M37 53h26v18H37z"),
        (_LEAF, _disc(50, 62, 4)),
    ],
    "box": [
        (_OWN, "M28 26l8-7h36v56l-8 7H28z"),
        (_SHADE, "M64 26l8-7v56l-8 7z"),
        (_SHINE, "M28 26l8-7h36l-8 7zM35 68h22v4H35z"),
        (_PAPER, _disc(46, 49, 11)),
    ],
    "bulb": [
        (_OWN, "M46 20h8q0 14 10 20q14 8 13 22q-2 20-27 20T23 62q-1-14 13-22q10-6 10-20z"),
        (_SHADE, "M47 36q-18 24-5 45q-8-22 5-45zM53 36q18 24 5 45q8-22-5-45z"),
    ],
    "can": [
        (_OWN, "M30 29a20 6 0 0 1 40 0v47a20 6 0 0 1-40 0z"),
        ("#d5d9de", "M30 29a20 6 0 0 1 40 0a20 6 0 0 1-40 0z"),
        (_PAPER, "M30 46a20 6 0 0 0 40 0v16a20 6 0 0 1-40 0z"),
    ],
    "carton": [
        (_OWN, "M38 16h24v7l6 13v46H32V36l6-13z"),
        (_SHADE, "M38 23h24l6 13H32z"),
        (_PAPER, "M50 46q10 13 10 18a10 10 0 0 1-20 0q0-5 10-18z"),
    ],
    "citrus": [
        (_OWN, _disc(50, 54, 28)),
        (_PAPER, _disc(50, 54, 24)),
        (
            _OWN,
            "M48 52V33a21 21 0 0 0-19 19zM52 52h19a21 21 0 0 0-19-19z"
            "M52 56v19a21 21 0 0 0 19-19zM48 56H29a21 21 0 0 0 19 19z",
        ),
    ],
    "eggs": [
        (_OWN, "M62 28c10 0 18 18 18 29a18 18 0 0 1-36 0c0-11 8-29 18-29z"),
        (_OWN, "M38 35c10 0 18 18 18 29a18 18 0 0 1-36 0c0-11 8-29 18-29z"),
        (_SHINE, "M38 35c10 0 18 18 18 29a18 18 0 0 1-36 0c0-11 8-29 18-29z"),
    ],
    "fruit": [
        (_OWN, "M50 36c16-10 30 2 27 20S62 86 50 81C38 86 26 74 23 56s11-30 27-20z"),
        (_LEAF, "M50 34q0-16 18-17q0 16-18 17z"),
        (_SHINE, _disc(36, 48, 5)),
    ],
    "herb": [
        (
            _OWN,
            "M50 54q-20-18 0-38q20 20 0 38zM48 68q-28 0-28-28q26 2 28 28z"
            "M52 68q28 0 28-28q-26 2-28 28z",
        ),
        (_LEAF, "M48.5 40h3v42h-3z"),
    ],
    "jar": [
        (_OWN, "M35 31h30q6 3 6 10v35q0 6-6 6H35q-6 0-6-6V41q0-7 6-10z"),
        ("#b9a583", "M35 21h30q2 0 2 2v8H33v-8q0-2 2-2z"),
        (_PAPER, "M29 48h42v20H29z"),
        (_OWN, _disc(50, 58, 6)),
    ],
    "loaf": [
        (_OWN, "M17 66q0-30 33-30t33 30q0 14-10 14H27q-10 0-10-14z"),
        (_SHINE, "M32 46q6 6 4 16q-6-6-4-16zM48 42q6 8 4 19q-6-8-4-19zM64 46q6 6 4 16q-6-6-4-16z"),
        (_SHADE, "M18 72h64q-2 8-9 8H27q-7 0-9-8z"),
    ],
    "pear": [
        (_OWN, "M50 20q11 0 14 16q9 14 9 24a23 22 0 0 1-46 0q0-10 9-24q3-16 14-16z"),
        (_SHINE, "M50 26q7 0 9 12q8 13 8 22a17 16 0 0 1-34 0q0-9 8-22q2-12 9-12z"),
        (_SHADE, _disc(50, 61, 9)),
    ],
    "stack": [
        (_OWN, "M20 46a30 13 0 0 1 60 0v22a30 13 0 0 1-60 0z"),
        (
            _SHADE,
            "M20 52a30 13 0 0 0 60 0v2a30 13 0 0 1-60 0z"
            "M20 60a30 13 0 0 0 60 0v2a30 13 0 0 1-60 0z" + _discs(2, (40, 43), (54, 49), (60, 41)),
        ),
        (_SHINE, "M20 46a30 13 0 0 1 60 0a30 13 0 0 1-60 0z"),
    ],
    "steak": [
        ("#f6dfd0", "M18 54q0-24 30-26q34-2 34 22q0 28-22 28q-10 0-16-6q-26 2-26-18z"),
        (_OWN, "M23 54q0-19 25-21q29-2 29 17q0 23-17 23q-8 0-14-6q-23 2-23-13z"),
        (_PAPER, _disc(61, 51, 6)),
    ],
    "tub": [
        (_OWN, "M21 38h58v8h-4l-5 32q-1 4-5 4H35q-4 0-5-4l-5-32h-4z"),
        (_SHADE, "M21 38h58v8H21z"),
        (_PAPER, "M36 63a14 9 0 0 1 28 0a14 9 0 0 1-28 0z"),
    ],
    "wedge": [
        (_OWN, "M18 54l44-26q16 6 20 20v28l-64 4z"),
        (_SHINE, "M18 54l44-26q16 6 20 20z"),
        (_SHADE, _disc(34, 67, 4) + _disc(54, 62, 5) + _disc(70, 68, 3)),
    ],
}


def picture(good: Good) -> str:
    paths = (f'<path fill="{fill}" d="{path}"/>' for fill, path in _SHAPES[good.shape])
    return (
        '<svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 100 100" '
        f'color="{_COLOURS[good.colour]}"><path fill="{_OWN}" opacity=".17" d="M0 0h100v100H0z"/>'
        f'<ellipse cx="50" cy="83" rx="26" ry="3.5" opacity=".1"/>{"".join(paths)}</svg>'
    )
